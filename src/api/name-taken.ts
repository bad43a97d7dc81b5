import { BatonError } from "./errors.ts";

/** For a request that saves only under a free name. */
export function nameTaken(kind: string, name: string, shared = false): BatonError {
  const whose = shared ? ", which the operator shares" : "";
  const message = `There is already ${/^[aeiou]/.test(kind) ? "an" : "a"} ${kind} named "${name}"${whose}. Give this one another name.`;
  return new BatonError("conflict", message).at([{ path: ["name"], message }]);
}
