// The library starts each code and token with its grant's subject. Ours is signed, so that a
// made-up token reaches no storage, and a new BATON_SECRET_KEY ends grants as it ends keys.
import { createHmac, randomBytes } from "node:crypto";
import type { Env } from "../../durable-objects/env.ts";
import { sameSecret } from "../../tenants/security/credentials.ts";
import { deriveKey } from "../../tenants/security/vault.ts";

const CODE_OR_TOKEN = /^(batong_[0-9a-f]{24})_([0-9a-f]{32}):[\w-]{1,100}:[\w-]{1,100}$/;

/** One for each grant, so that people who share a key and a client do not sign each other out. */
export function newSubject(env: Env): string {
  const body = `batong_${randomBytes(12).toString("hex")}`;
  return `${body}_${sign(env, body)}`;
}

export function wasIssuedHere(env: Env, codeOrToken: string): boolean {
  const [, body, signature = ""] = CODE_OR_TOKEN.exec(codeOrToken) ?? [];
  return body !== undefined && sameSecret(signature, sign(env, body));
}

function sign(env: Env, body: string): string {
  const key = deriveKey(env.BATON_SECRET_KEY, "gateway grants v1");
  return createHmac("sha256", key).update(body).digest("hex").slice(0, 32);
}
