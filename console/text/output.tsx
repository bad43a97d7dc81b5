import type { Json } from "../../src/api/json.ts";
import { prettyJson } from "../format.ts";
import { Block } from "./code.tsx";
import { Markdown } from "./markdown.tsx";

/** What a run or a step answered: text, or any JSON. */
export function Output({ value }: { value: Json }) {
  if (typeof value === "string") return <Markdown text={value} />;
  return <Block text={prettyJson(value)} python />;
}
