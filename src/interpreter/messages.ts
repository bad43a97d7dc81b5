import { Buffer } from "node:buffer";
import * as z from "zod";
import { holdsNumeral, isWide, Numeral, numberFrom, parseExact } from "../api/exact-json.ts";
import { FileName } from "../api/files.ts";
import { Json, JsonObject, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import { LOADING_ACTIONS } from "./cell.ts";

const Name = z.string().max(1_000);

const Arguments = { positional: z.array(Json), keywords: JsonObject };

const SkillCall = { name: Name, call: z.int() };

/** A built-in checks its own arguments. */
const Request = z.discriminatedUnion("action", [
  z.object({ action: z.enum(LOADING_ACTIONS) }).catchall(Json),
  z.object({ action: z.literal("built_in"), name: Name, ...Arguments }),
  z.object({
    action: z.literal("skill_began"),
    ...SkillCall,
    wants_code: z.boolean(),
    given: z.tuple([Arguments.positional, Arguments.keywords]).optional(),
  }),
  z.object({
    action: z.literal("skill_ended"),
    ...SkillCall,
    failed: z.boolean(),
    value: Json.optional(),
  }),
  z.object({ action: z.literal("call"), server: Name, tool: Name, ...Arguments }),
]);

/** Python has nothing more to do until a reply comes, or until `timeout` milliseconds pass. */
export const Wait = z.object({
  requests: z.array(z.object({ id: z.int(), request: Request })),
  timeout: z.int().min(0).nullable(),
});
export type Wait = z.infer<typeof Wait>;

/** Python can do nothing more until it has a part of a file. */
export const Read = z.union([
  z.object({
    file: Name,
    offset: z.int().min(0),
    length: z
      .int()
      .min(1)
      .max(2 ** 20),
  }),
  z.object({ file: Name, pdf: z.literal(true) }),
]);

/** How the cell ended. */
export const Report = z.object({
  error: z.string().nullable(),
  notices: z.array(z.string()).max(10),
  unknownName: Name.nullable(),
  wanted: Name.nullable(),
  answer: z.object({ value: Json }).nullable(),
  /** With their sizes, in the order in which their bytes were sent. Null for one that was deleted. */
  files: z.array(z.tuple([FileName, z.int().min(0).nullable()])),
  summaries: z.array(z.object({ name: Name, type: Name, preview: Name })).max(1_000),
});
export type Report = z.infer<typeof Report>;

/** to_json.py puts E0 after a `Decimal`, to say that its spelling is meant, as a float's is not. */
function readNumber(text: string): number | Numeral {
  return text.endsWith("E0") ? new Numeral(text.slice(0, -2)) : numberFrom(text);
}

/** Null for anything that the driver would not have written. */
export function decode<Message>(shape: z.ZodType<Message>, bytes: Buffer): Message | null {
  const text = bytes.toString();
  if (nestsDeeperThan(text, LIMITS.jsonDepth)) return null;
  try {
    return shape.parse(parseExact(text, readNumber));
  } catch {
    return null;
  }
}

/** JSON after its length in bytes. It opens with `wide` if a number needs the slower decoder. */
export function encode(fields: object): Buffer {
  const message = holdsNumeral(fields as Json, isWide) ? { wide: true, ...fields } : fields;
  // One emoji would make Python hold the whole text at four bytes a character while it parses.
  const text = JSON.stringify(message).replace(
    /[\ud800-\udfff]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16)}`,
  );
  const bytes = Buffer.alloc(4 + Buffer.byteLength(text));
  bytes.writeUInt32LE(bytes.write(text, 4));
  return bytes;
}
