import { createHash } from "node:crypto";
import { KEYWORDS, RESERVED } from "./python-words.ts";

const DUNDER = /^__.*__$/;
const HASH_DIGITS = 4;

/** Python reads identifiers in NFKC, so an alias in any other form could never be typed. */
function identifier(name: string): string {
  const legal = name.normalize("NFKC").replace(/[\P{XID_Continue}\p{DI}]/gu, "_");
  const started = /^[\p{XID_Start}_]/u.test(legal) ? legal : `_${legal}`;
  return KEYWORDS.has(started) ? `${started}_` : started;
}

export function serverAliases(names: string[]): Map<string, string> {
  return distinctNames(names, (name) => {
    const alias = identifier(name);
    return RESERVED.has(alias) || DUNDER.test(alias) ? `${alias}_server` : alias;
  });
}

/** A tool is an attribute, and every object already has `__class__` and its kind. */
export function toolAliases(names: string[]): Map<string, string> {
  return distinctNames(names, (name) => {
    const alias = identifier(name);
    return DUNDER.test(alias) ? `${alias}_tool` : alias;
  });
}

export function parameterAliases(names: string[]): Map<string, string> {
  return distinctNames(names, identifier);
}

/**
 * Gives each name its legal form. Where forms collide, a name that needed no change keeps it and
 * the others get a hash. The result depends on the set of names, never on their order.
 */
export function distinctNames(
  names: string[],
  legalise: (name: string) => string,
  maxLength = Number.POSITIVE_INFINITY,
): Map<string, string> {
  const aliases = new Map<string, string>();
  const contested: [name: string, form: string][] = [];
  for (const [form, group] of Map.groupBy(new Set(names.toSorted()), legalise)) {
    for (const name of group) {
      const keeps = (group.length === 1 || name === form) && form.length <= maxLength;
      if (keeps) aliases.set(name, form);
      else contested.push([name, form]);
    }
  }
  const taken = new Set(aliases.values());
  for (const [name, form] of contested) {
    const stem = form.slice(0, maxLength - HASH_DIGITS - 1);
    let alias = `${stem}_${shortHash(name)}`;
    for (let retry = 1; taken.has(alias); retry++) {
      alias = `${stem}_${shortHash(`${name}\0${retry}`)}`;
    }
    taken.add(alias);
    aliases.set(name, alias);
  }
  return aliases;
}

function shortHash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, HASH_DIGITS);
}
