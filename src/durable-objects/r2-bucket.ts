import { isBatonError } from "../api/errors.ts";
import { Unreachable } from "../runs/session-services.ts";
import type { Bucket, Chunks } from "../storage/bucket.ts";

/** R2's smallest part. All but the last must be of one size. */
const PART_BYTES = 5 * 1024 * 1024;
const KEYS_PER_DELETE = 1000;

/** The objects under `prefix`. A file's name is in no key. */
export function r2Bucket(r2: R2Bucket, prefix: string): Bucket {
  return {
    put: (id, chunks, size) =>
      (size === undefined
        ? putInParts(r2, prefix + id, chunks)
        : putWhole(r2, prefix + id, chunks, size)
      ).catch(unreachable),
    async get(id, range) {
      return (await r2.get(prefix + id, { range }).catch(unreachable))?.body ?? null;
    },
    async delete(ids) {
      for (let at = 0; at < ids.length; at += KEYS_PER_DELETE) {
        const keys = ids.slice(at, at + KEYS_PER_DELETE).map((id) => prefix + id);
        await r2.delete(keys).catch(unreachable);
      }
    },
  };
}

/** A run then goes on from its journal, as it does after a crash. */
function unreachable(error: Error): never {
  throw isBatonError(error) ? error : new Unreachable(error.message, { cause: error });
}

async function putWhole(r2: R2Bucket, key: string, chunks: Chunks, size: number): Promise<void> {
  const { readable, writable } = new FixedLengthStream(size);
  const writer = writable.getWriter();
  const stored = r2.put(key, readable);
  // A write would wait for ever on a `put` that has failed.
  const failed = new Promise<never>((_, reject) => stored.catch(reject));
  failed.catch(() => {});
  try {
    for await (const chunk of chunks) await Promise.race([writer.write(chunk), failed]);
    await Promise.race([writer.close(), failed]);
  } catch (error) {
    writer.abort(error).catch(() => {});
    throw error;
  }
  await stored;
}

/** R2 takes no stream of unknown length. After a crash it drops the parts by itself, in 7 days. */
async function putInParts(r2: R2Bucket, key: string, chunks: Chunks): Promise<void> {
  let upload: R2MultipartUpload | undefined;
  const uploaded: R2UploadedPart[] = [];
  try {
    for await (const part of partsOf(chunks)) {
      if (!upload && part.length < PART_BYTES) return void (await r2.put(key, part));
      upload ??= await r2.createMultipartUpload(key);
      if (part.length > 0) uploaded.push(await upload.uploadPart(uploaded.length + 1, part));
    }
    await upload?.complete(uploaded);
  } catch (error) {
    await upload?.abort().catch(() => {});
    throw error;
  }
}

/** Full parts and then a short one, all in the same buffer. */
async function* partsOf(chunks: Chunks): AsyncGenerator<Uint8Array> {
  const part = new Uint8Array(PART_BYTES);
  let filled = 0;
  for await (let chunk of chunks) {
    while (chunk.length > 0) {
      const taken = chunk.subarray(0, PART_BYTES - filled);
      part.set(taken, filled);
      filled = (filled + taken.length) % PART_BYTES;
      chunk = chunk.subarray(taken.length);
      if (filled === 0) yield part;
    }
  }
  yield part.subarray(0, filled);
}
