import { Buffer } from "node:buffer";
import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { deriveKey } from "./vault.ts";

const KEY = /^(baton_([0-9a-f]{24})_[0-9a-f]{40})_([0-9a-f]{32})$/;
const TOKEN = /^(batons_([\w-]{1,1000}))\.([0-9a-f]{32})$/;

/** What a key says of itself. Only its tenant knows whether it is still in force. */
export interface KeyClaims {
  tenant: string;
  keyHash: string;
}

export interface TokenClaims extends KeyClaims {
  session: string;
  agent?: string;
  expiresAt: number;
}

export function newTenantId(): string {
  return randomBytes(12).toString("hex");
}

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("base64url");
}

/** Compares in constant time, whatever the lengths. */
export function sameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(Buffer.from(digest(given)), Buffer.from(digest(expected)));
}

/** Makes and reads keys and session tokens. Both are signed, so a forgery reaches no object. */
export class Credentials {
  readonly #key: Uint8Array;

  constructor(secret: string) {
    this.#key = deriveKey(secret, "credentials v1");
  }

  newKey(tenant: string): string {
    const body = `baton_${tenant}_${randomBytes(20).toString("hex")}`;
    return `${body}_${this.#sign(body)}`;
  }

  readKey(key: string): KeyClaims | null {
    const [, body, tenant, signature] = KEY.exec(key) ?? [];
    return tenant && this.#signed(body, signature) ? { tenant, keyHash: digest(key) } : null;
  }

  newToken(claims: TokenClaims): string {
    const body = `batons_${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
    return `${body}.${this.#sign(body)}`;
  }

  readToken(token: string): TokenClaims | null {
    const [, body, claims, signature] = TOKEN.exec(token) ?? [];
    if (!claims || !this.#signed(body, signature)) return null;
    return JSON.parse(Buffer.from(claims, "base64url").toString());
  }

  #sign(body: string): string {
    return createHmac("sha256", this.#key).update(body).digest("hex").slice(0, 32);
  }

  #signed(body = "", signature = ""): boolean {
    return timingSafeEqual(Buffer.from(signature), Buffer.from(this.#sign(body)));
  }
}
