import { findPackageJSON } from "node:module";
import path from "node:path";

/** The checkout, or the installed package, in which this code lies at another depth. */
export const ROOT = path.dirname(findPackageJSON(import.meta.url) as string);
