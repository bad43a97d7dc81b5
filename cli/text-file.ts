import { readFileSync } from "node:fs";
import { CliError, reasonOf } from "./errors.ts";

/** UTF-8, without any byte order mark. */
export function readText(file: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") throw new CliError(`There is no file ${file}`);
    if (code === "EISDIR") throw new CliError(`${file} is a folder. Name a file.`);
    if (code !== "ERR_ENCODING_INVALID_ENCODED_DATA") {
      throw new CliError(`Cannot read ${file}: ${reasonOf(error)}`);
    }
    throw new CliError(`${file} is in another encoding; save it as UTF-8`);
  }
}
