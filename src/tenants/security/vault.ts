import { Buffer } from "node:buffer";
import { hkdfSync } from "node:crypto";
import { BatonError } from "../../api/errors.ts";
import type { Sealed } from "../admission/admission.ts";

/** Sealed text is this, then the nonce and the AES-256-GCM ciphertext in base64url. */
const VERSION = "v1.";
const NONCE_BYTES = 12;

/** A 256-bit key for one purpose. The purposes are part of the stored formats. */
export function deriveKey(secret: string, purpose: string): Uint8Array {
  return new Uint8Array(hkdfSync("sha256", secret, "baton", purpose, 32));
}

const vaults = new Map<string, Vault>();

/** The objects in an isolate share a vault, so that its key is derived once. */
export function vaultOf(secret: string): Vault {
  const vault = vaults.get(secret) ?? new Vault(secret);
  vaults.set(secret, vault);
  return vault;
}

/** Encrypts secrets at rest. */
export class Vault {
  readonly #secret: string;
  /** The key itself is kept, never its promise, which would belong to one request. */
  #key: CryptoKey | undefined;

  constructor(secret: string) {
    this.#secret = secret;
  }

  async seal(text: string): Promise<Sealed> {
    const iv = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
    const key = await this.#cryptoKey();
    const cipher = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, Buffer.from(text));
    return (VERSION + Buffer.concat([iv, new Uint8Array(cipher)]).toString("base64url")) as Sealed;
  }

  async open(sealed: Sealed): Promise<string> {
    if (!sealed.startsWith(VERSION)) {
      throw new BatonError(
        "not_configured",
        "A stored secret is in a format that this Baton does not know. Deploy the newer Baton again.",
      );
    }
    const bytes = Buffer.from(sealed.slice(VERSION.length), "base64url");
    const algorithm = { name: "AES-GCM", iv: bytes.subarray(0, NONCE_BYTES) };
    const key = await this.#cryptoKey();
    try {
      const plain = await crypto.subtle.decrypt(algorithm, key, bytes.subarray(NONCE_BYTES));
      return Buffer.from(plain).toString();
    } catch {
      throw new BatonError(
        "not_configured",
        "A stored secret cannot be decrypted: BATON_SECRET_KEY is not the one that it was saved under. Restore that key, or save the secret again.",
      );
    }
  }

  async #cryptoKey(): Promise<CryptoKey> {
    this.#key ??= await crypto.subtle.importKey(
      "raw",
      deriveKey(this.#secret, "vault v1"),
      "AES-GCM",
      false,
      ["encrypt", "decrypt"],
    );
    return this.#key;
  }
}
