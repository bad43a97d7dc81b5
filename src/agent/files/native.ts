import { Buffer } from "node:buffer";
import * as z from "zod";
import { isObject, objectFrom } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import { LIMITS } from "../../api/limits.ts";
import type { Mistake } from "../../loader/loader.ts";
import { FILE_WORDS } from "../../runs/files/wording.ts";
import { builtIn } from "../built-ins/built-in.ts";
import type { AgentContext } from "../context.ts";

// How an agent with native calls, and so no Python, reads a file and passes one on.

/** Within what such an agent is always shown of a result. */
const PAGE_CHARACTERS = LIMITS.cellOutputCharacters - 100;
const LAST_START = 4_000_000;
const PASSED_BYTES = LIMITS.toolResultBytes;
const REFERENCE = /^file-(text|base64):(.+)$/;

const find = ({ effects }: AgentContext, name: string) =>
  effects.files.list().find((file) => file.name === name.normalize());

export const readFile = builtIn({
  name: "read_user_file",
  description: FILE_WORDS.readFile,
  parameters: z.object({ name: z.string(), start: z.int().min(0).max(LAST_START).default(0) }),
  offered: ({ mode, effects }) => mode.calling === "json" && effects.files.list().length > 0,
  async run(context, { name, start }) {
    const words = context.prompts.files;
    const file = find(context, name);
    if (!file) return { error: words.noSuchFile(name) };
    const end = start + PAGE_CHARACTERS;
    const read = await context.effects.files.text(file, end + 1);
    if ("error" in read) return read;
    const more = read.text.length > end ? `\n${words.readOn(end)}` : "";
    return { value: read.text.slice(start, end) + more };
  },
});

/** A call's arguments, with the contents of each file that they refer to. */
export async function withFileArguments(
  context: AgentContext,
  keywords: JsonObject,
): Promise<{ keywords: JsonObject } | Mistake> {
  const { effects, prompts } = context;
  if (effects.files.list().length === 0) return { keywords };
  let room = PASSED_BYTES;
  let error: string | undefined;

  async function contents(form: string, name: string): Promise<string> {
    const file = find(context, name);
    room -= file?.size ?? 0;
    if (!file || room < 0) {
      error ??= file
        ? prompts.files.tooLargeToPass(name, PASSED_BYTES)
        : prompts.files.noSuchFile(name);
      return "";
    }
    if (form === "base64")
      return Buffer.from((await effects.files.read(file)) ?? []).toString(form);
    const read = await effects.files.text(file, file.size);
    if ("text" in read) return read.text;
    error ??= read.error;
    return "";
  }

  async function filled(value: Json): Promise<Json> {
    if (Array.isArray(value)) return Promise.all(value.map(filled));
    if (isObject(value)) {
      const fields = Object.entries(value).map(
        async ([key, part]): Promise<[string, Json]> => [key, await filled(part)],
      );
      return objectFrom(await Promise.all(fields));
    }
    const [, form, name] = (typeof value === "string" && REFERENCE.exec(value)) || [];
    return form && name ? contents(form, name) : value;
  }

  const whole = (await filled(keywords)) as JsonObject;
  return error ? { error } : { keywords: whole };
}
