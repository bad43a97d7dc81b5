import { createHash } from "node:crypto";
import type { FileRef } from "../../api/files.ts";
import type { Difference } from "../../api/replays.ts";
import type { Recording } from "../journal/actions.ts";

/** Null if the session has no such file. */
export type Download = (
  session: string,
  name: string,
) => Promise<{ file: FileRef; body: ReadableStream<Uint8Array> } | null>;

/** The first way in which the files that the candidate wrote are not those of the past run. */
export async function differenceInFiles(
  original: Recording,
  candidate: Recording,
  download: Download,
): Promise<Difference | undefined> {
  const namesOf = ({ written }: Recording) => new Set(written.map(({ name }) => name));
  const [lacking] = namesOf(original).difference(namesOf(candidate));
  if (lacking) return { kind: "answer", message: `It did not write ${JSON.stringify(lacking)}.` };
  const [extra] = namesOf(candidate).difference(namesOf(original));
  if (extra) return { kind: "answer", message: `It also wrote ${JSON.stringify(extra)}.` };

  let unknown: Difference | undefined;
  for (const { name } of original.written) {
    const [before, after] = await Promise.all(
      [original, candidate].map((side) => digestOf(side, name, download)),
    );
    const file = JSON.stringify(name);
    if (!before || !after) {
      const message = `The file ${file} has since been replaced or deleted, so it cannot be compared.`;
      unknown ??= { kind: "no_result", message };
    } else if (before !== after) {
      return { kind: "answer", message: `It wrote something else in ${file}.` };
    }
  }
  return unknown;
}

async function digestOf({ run, written }: Recording, name: string, download: Download) {
  const id = written.find((file) => file.name === name)?.id;
  const found = id && (await download(run.session, name));
  if (!found) return undefined;
  const hash = createHash("sha256");
  for await (const chunk of found.body) hash.update(chunk);
  return found.file.id === id ? hash.digest("hex") : undefined;
}
