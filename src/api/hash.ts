import { createHash } from "node:crypto";

/** The SHA-256 of a value's JSON, or its first hex digits. Stored keys and ids are made with it. */
export function hashJson(value: unknown, digits?: number): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, digits);
}
