import { BatonError } from "../../api/errors.ts";
import { FILE_LIMITS } from "../../api/files.ts";
import { checkSize, type NewFile } from "./session-files.ts";

/** A caller's file, as it crosses from the router to its session. */
export interface Upload extends Omit<NewFile, "chunks"> {
  body: ReadableStream<Uint8Array>;
  /** The end user whom it is for. */
  user?: string;
  /** Theirs, if their token sent it. */
  epoch?: string;
}

/** A client that is cut off while it sends sees a broken pipe, and not the refusal. */
const DRAINED_BYTES = 4 * FILE_LIMITS.bytes;

/** Hands an upload's bytes to `store`. If that refuses them, the rest are read and thrown away. */
export async function receive<Result>(
  { body, user: _user, epoch: _epoch, ...file }: Upload,
  store: (file: NewFile) => Promise<Result>,
): Promise<Result> {
  const reader = body.getReader();
  let received = 0;
  async function* chunks() {
    for (;;) {
      const { done, value } = await reader.read().catch(() => {
        throw new BatonError("invalid_request", "The upload broke off. Send it again.");
      });
      if (done) return;
      received += value.length;
      yield value;
    }
  }
  try {
    checkSize(file.size ?? 0);
    return await store({ ...file, chunks: chunks() });
  } catch (error) {
    try {
      if ((file.size ?? 0) <= DRAINED_BYTES) {
        for await (const _ of chunks()) if (received > DRAINED_BYTES) break;
      }
      await reader.cancel();
    } catch {
      // The client has gone, or a read of a stalled upload is still open.
    }
    throw error;
  }
}
