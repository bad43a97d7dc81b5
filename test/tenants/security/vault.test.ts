import * as fc from "fast-check";
import { expect, test } from "vitest";
import { newTenantId, Signer } from "../../../src/tenants/security/credentials.ts";
import { Vault } from "../../../src/tenants/security/vault.ts";

test("any text comes back from another vault with the same key, and is sealed anew each time", async () => {
  const property = fc.asyncProperty(fc.string({ unit: "grapheme" }), async (text) => {
    const vault = new Vault("key");
    const sealed = await vault.seal(text);
    expect(await new Vault("key").open(sealed)).toBe(text);
    expect(await vault.seal(text)).not.toBe(sealed);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test("another key, changed bytes and a newer format are each refused by name", async () => {
  const vault = new Vault("key");
  const sealed = await vault.seal("secret");
  await expect(new Vault("other").open(sealed)).rejects.toThrow("BATON_SECRET_KEY");
  await expect(vault.open(sealed.slice(0, -3))).rejects.toThrow("cannot be decrypted");
  await expect(vault.open(sealed.replace("v1.", "v2."))).rejects.toThrow("newer Baton");
});

test("what the first release sealed and signed stays valid", async () => {
  expect(await new Vault("key").open("v1.1v0TQFJhOvB75y5MaO1WGqbCpG0Nz4c_rTqXdKp98e23gQ")).toBe(
    "secret",
  );
  expect(
    new Signer("key").readKey(
      "baton_0123456789abcdef01234567_15376f01f58736ec3d92125aa59a5340422165f8_906d3d284050436004a7f6ca6c46f636",
    ),
  ).toMatchObject({ tenant: "0123456789abcdef01234567" });
});

test("a key or token with any one character changed, or of another deployment, is not read", () => {
  const credentials = new Signer("key");
  const tenant = newTenantId();
  const key = credentials.newKey(tenant);
  const claims = {
    ...credentials.readKey(key),
    session: "s".repeat(128),
    agent: "a".repeat(128),
    expiresAt: 2e12,
  };
  const token = credentials.newToken(claims);
  expect(credentials.readToken(token)).toEqual({ ...claims, tenant });

  for (const [text, read] of [
    [key, "readKey"],
    [token, "readToken"],
  ]) {
    expect(new Signer("other")[read](text)).toBeNull();
    for (let at = 0; at < text.length; at++) {
      const changed = text.slice(0, at) + (text[at] === "a" ? "b" : "a") + text.slice(at + 1);
      expect(credentials[read](changed)).toBeNull();
    }
  }
});
