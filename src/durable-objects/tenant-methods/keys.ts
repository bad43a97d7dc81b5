import type { NewKey } from "../../api/tenants.ts";
import type { Methods } from "./types.ts";

export const keyMethods = {
  findKey: (life, hash: string) => life.unlessDeleted?.keys.find(hash) ?? null,
  listKeys: (life) => life.live.keys.list(),
  addKey: (life, hash: string, key: NewKey) => life.live.keys.add(hash, key),
  rotateKey: (life, id: string, hash: string) => life.live.keys.rotate(id, hash),
  revokeKey: (life, id: string) => life.live.keys.revoke(id),
} satisfies Methods;
