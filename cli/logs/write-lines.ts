import { createWriteStream, renameSync, rmSync } from "node:fs";
import { pipeline } from "node:stream/promises";

/** JSON Lines, as they come, to a file or else stdout. A failure leaves an earlier file as it was. */
export async function writeLines(
  file: string | undefined,
  values: AsyncIterable<object> | object[],
): Promise<void> {
  async function* lines() {
    for await (const value of values) yield `${JSON.stringify(value)}\n`;
  }
  if (!file) return pipeline(lines(), process.stdout, { end: false });
  const partial = `${file}.${process.pid}.part`;
  try {
    await pipeline(lines(), createWriteStream(partial));
    renameSync(partial, file);
  } finally {
    rmSync(partial, { force: true });
  }
}
