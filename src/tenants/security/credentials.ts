import { Buffer } from "node:buffer";
import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { deriveKey } from "./vault.ts";

const KEY = /^(baton_([0-9a-f]{24})_[0-9a-f]{40})_([0-9a-f]{32})$/;
const TOKEN = /^(batons_([\w-]{1,8000}))\.([0-9a-f]{32})$/;
const HOOK = /^(hook_([0-9a-f]{24})_([\w.:-]{1,128}))_([0-9a-f]{32})$/;
const STATE = /^(state_([0-9a-z]{1,24})_[0-9a-f]{32})_([0-9a-f]{32})$/;

/** What a key says of itself. Only its tenant knows whether it is still in force. */
export interface KeyClaims {
  tenant: string;
  keyHash: string;
}

export interface TokenClaims extends KeyClaims {
  /** A token has this, or `user` and `epoch`. */
  session?: string;
  user?: string;
  epoch?: string;
  /** As a session token has always held it. */
  agent?: string;
  agents?: string[];
  approve?: boolean;
  context?: string;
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

/** Makes and reads all that names a tenant to the outside. It is signed, so a forgery reaches no object. */
export class Signer {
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

  /** The last part of a hook's URL. It is the same for as long as the tenant lives. */
  hookAddress(tenant: string, name: string): string {
    const body = `hook_${tenant}_${name}`;
    return `${body}_${this.#sign(body)}`;
  }

  readHookAddress(address: string): { tenant: string; name: string } | null {
    const [, body, tenant, name, signature] = HOOK.exec(address) ?? [];
    return tenant && name && this.#signed(body, signature) ? { tenant, name } : null;
  }

  /** OAuth's `state`. */
  newState(tenant: string): string {
    const body = `state_${tenant}_${randomBytes(16).toString("hex")}`;
    return `${body}_${this.#sign(body)}`;
  }

  /** The tenant that a state was made for. */
  readState(state: string): string | null {
    const [, body, tenant, signature] = STATE.exec(state) ?? [];
    return tenant && this.#signed(body, signature) ? tenant : null;
  }

  #sign(body: string): string {
    return createHmac("sha256", this.#key).update(body).digest("hex").slice(0, 32);
  }

  #signed(body = "", signature = ""): boolean {
    return timingSafeEqual(Buffer.from(signature), Buffer.from(this.#sign(body)));
  }
}
