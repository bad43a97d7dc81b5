import { createReadStream } from "node:fs";
import { parseExact } from "../../src/api/exact-json.ts";
import type { Json } from "../../src/api/json.ts";
import { LIMITS } from "../../src/api/limits.ts";
import { CliError, reasonOf } from "../errors.ts";

const VALUE_CHARACTERS = 64 * 2 ** 20;

export interface Item {
  line: number;
  value: Json;
}

/**
 * The objects and lists at the top of a file, one at a time, so that its size does not matter. That
 * reads JSON Lines and JSON with any layout alike. A list of logs is read as its items, while a
 * list of messages is one log.
 */
export async function* itemsIn(file: string, isMessage: (value: Json) => boolean) {
  let messages: Json[] = [];
  let first = 0;
  for await (const item of valuesIn(file)) {
    if (item !== "end" && isMessage(item.value)) {
      if (messages.push(item.value) === 1) first = item.line;
      continue;
    }
    if (messages.length > 0) yield { line: first, value: messages };
    messages = [];
    if (item !== "end") yield item;
  }
}

/** "end" follows the items of a list at the top, and the file. */
async function* valuesIn(file: string): AsyncGenerator<Item | "end"> {
  let [line, start, depth, inList, inString, escaped, text] = [1, 1, 0, false, false, false, ""];
  const refuse = (why: string, at = start) =>
    new CliError(`${file}, line ${at}: ${why}. Give JSON Lines, or one JSON list.`);
  for await (const chunk of chunksOf(file)) {
    let from = 0;
    for (let at = 0; at < chunk.length; at++) {
      const character = chunk[at] as string;
      if (character === "\n") line++;
      if (inString) {
        if (character === "\n") throw refuse("a text is not closed", line - 1);
        inString = escaped || character !== '"';
        escaped = !escaped && character === "\\";
      } else if (depth > 0) {
        inString = character === '"';
        if ("{[".includes(character) && ++depth > LIMITS.jsonDepth) {
          throw refuse(`it nests over ${LIMITS.jsonDepth} deep`);
        }
        if (!"}]".includes(character) || --depth > 0) continue;
        yield { line: start, value: parse(text + chunk.slice(from, at + 1), refuse) };
        text = "";
      } else if (character === (inList ? "]" : "[")) {
        if (inList) yield "end";
        inList = !inList;
      } else if ("{[".includes(character)) [start, from, depth] = [line, at, 1];
      else if (!/[\s,]/.test(character)) throw refuse("it is not a JSON object", line);
    }
    if (depth > 0) text += chunk.slice(from);
    if (text.length > VALUE_CHARACTERS) throw refuse("one log is over 64 MB, or is not closed");
  }
  if (depth > 0 || inList) throw refuse("the file ends in the middle of it");
  yield "end";
}

function parse(text: string, refuse: (why: string) => Error): Json {
  try {
    return parseExact(text);
  } catch (error) {
    throw refuse(reasonOf(error));
  }
}

async function* chunksOf(file: string): AsyncGenerator<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  try {
    for await (const bytes of createReadStream(file)) yield decoder.decode(bytes, { stream: true });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new CliError(
      code === "ERR_ENCODING_INVALID_ENCODED_DATA"
        ? `${file} is in another encoding; save it as UTF-8`
        : `Cannot read ${file}: ${reasonOf(error)}`,
    );
  }
}
