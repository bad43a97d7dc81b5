import type { Buffer } from "node:buffer";
import { BatonError } from "../../api/errors.ts";
import { directoryObject } from "../../durable-objects/stubs.ts";
import { digest } from "../../tenants/security/credentials.ts";
import { readBytes } from "../body.ts";
import type { AppContext } from "../context.ts";

const BODY_BYTES = 16 * 1024;
const REFUSALS_CACHED = 10_000;

/** Until when each address is refused, so that a flood stops here and not at the Directory. */
const refused = new Map<string, number>();

export async function readSmallBody({ req }: AppContext): Promise<Buffer> {
  const body = await readBytes(req.raw);
  if (body.length <= BODY_BYTES) return body;
  throw new BatonError("too_large", `The body is larger than ${BODY_BYTES / 1024} KB. Send less.`);
}

/** Counts a request that needs no key, yet writes to KV or fetches a client's document. */
export async function countSignIn({ env, req }: AppContext): Promise<void> {
  const address = digest(req.header("cf-connecting-ip") ?? "").slice(0, 12);
  let wait = (refused.get(address) ?? 0) - Date.now();
  if (wait <= 0) {
    wait = await directoryObject(env).countSignIn(address);
    if (wait <= 0) return;
    if (refused.size >= REFUSALS_CACHED) refused.clear();
    refused.set(address, Date.now() + wait);
  }
  const seconds = Math.ceil(wait / 1000);
  throw new BatonError(
    "rate_limited",
    `Too many clients are registering or signing in. Try again in ${seconds} s.`,
    seconds,
  );
}
