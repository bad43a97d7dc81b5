import { getExtension, getMimeType, mimes } from "hono/utils/mime";

const BINARY = "application/octet-stream";

const BY_EXTENSION = {
  ...mimes,
  md: "text/markdown",
  tsv: "text/tab-separated-values",
  wav: "audio/wav",
  ts: "text/plain",
  docx: "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
};

/** What curl and `fetch` send when they were told nothing, and what Windows calls a CSV file. */
const UNINFORMED = [
  BINARY,
  "application/x-www-form-urlencoded",
  "text/plain",
  "application/vnd.ms-excel",
];

/** A type with no parameters, and nothing in it that a header could not hold. */
function essence(type = ""): string | undefined {
  return /^\s*([\w.+-]{1,60}\/[\w.+-]{1,100})\s*(?:;|$)/.exec(type)?.[1]?.toLowerCase();
}

/** The type that was `given`, unless the name says more. */
export function mediaTypeOf(name: string, given?: string): string {
  const type = essence(given);
  if (type && !UNINFORMED.includes(type)) return type;
  return (
    essence(getMimeType(name, BY_EXTENSION)) ??
    (type?.endsWith("urlencoded") ? BINARY : (type ?? BINARY))
  );
}

export function extensionOf(type: string): string {
  const own = Object.entries(BY_EXTENSION).findLast(([, each]) => each === type)?.[0];
  return getExtension(type) ?? own ?? "bin";
}
