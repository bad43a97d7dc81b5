import { Unreadable } from "../../models/literals.ts";
import { type Block, FENCE_OPENER, fencedBlock } from "./fences.ts";
import { MARKUP, markedCalls, type WrittenCall } from "./markup.ts";

/** A stretch of a reply that is not prose. One that is not `closed` runs to the reply's end. */
export type Part = { start: number; end: number; closed: boolean } & (
  | ({ kind: "block" } & Block)
  | { kind: "calls"; calls: WrittenCall[] }
  | { kind: "unreadable"; reason: string }
);

/** Code between tags. The language says how sure it is that the code is meant to run. */
const CODE_TAGS = [
  { opener: /<code>/, closer: /<\/code>/g, language: "" },
  { opener: /<tool_code>/, closer: /<\/tool_code>/g, language: "tool_code" },
  { opener: /<\|python_tag\|>(?!\s*[{[])/, closer: /<\|eo[mt]_id\|>/g, language: "tool_code" },
  {
    opener: /<\|channel\|>\w{1,12} to=python(?:[ \w]|<\|constrain\|>){0,30}<\|message\|>(?!\s*\{)/,
    closer: /<\|call\|>/g,
    language: "tool_code",
  },
];

const START = [
  `(?<fence>${FENCE_OPENER.source})`,
  "(?<inline>(?<!`)(?<ticks>``?)[^`\\n]+\\k<ticks>(?!`))",
  `(?<tag>${CODE_TAGS.map(({ opener }) => opener.source).join("|")})`,
  MARKUP.source,
].join("|");

/** A sentence that goes on after some markup is talking about it. */
const SENTENCE_GOES_ON = /[ \t]*[\p{Ll}.,;:`'")]/uy;
const SENTENCE_ENDED = /(?:^|[\n.!?>。])[ \t]*$/;
/** Each try may read to the reply's end, so their number is limited to keep the scan linear. */
const MOST_FALSE_STARTS = 20;

/** The blocks and marked-up calls of a reply, in order, without those that its prose only quotes. */
export function partsOf(text: string): Part[] {
  const parts: Part[] = [];
  const starts = new RegExp(START, "gim");
  let falseStarts = 0;
  for (let match = starts.exec(text); match; match = starts.exec(text)) {
    const { fence, inline, tag } = match.groups ?? {};
    const start = match.index;
    if (inline || (!fence && falseStarts >= MOST_FALSE_STARTS)) continue;
    const part: Part | null = fence
      ? { kind: "block", start, ...fencedBlock(text, start, fence) }
      : unlessQuoted(text, tag ? taggedBlock(text, start, tag) : callsAt(text, start));
    if (part) {
      parts.push(part);
      starts.lastIndex = part.end;
    } else falseStarts++;
  }
  return parts;
}

function taggedBlock(text: string, start: number, tag: string): Part | null {
  const form = CODE_TAGS.find(({ opener }) => opener.test(tag));
  if (!form) return null;
  form.closer.lastIndex = start + tag.length;
  const closer = form.closer.exec(text);
  const body = text.slice(start + tag.length, closer?.index);
  // A tag that is never closed may be one that the prose names, with a real block after it.
  if (!closer && /^[ \t]+\S/.test(body)) return null;
  const indent = /^[ \t]*\r?\n([ \t]*)/.exec(body)?.[1] ?? "";
  const code = body.replaceAll(`\n${indent}`, "\n").trim();
  const end = closer ? form.closer.lastIndex : text.length;
  return { kind: "block", language: form.language, code, start, end, closed: closer !== null };
}

function callsAt(text: string, start: number): Part | null {
  const read = markedCalls(text, start);
  if (!(read instanceof Unreadable)) return read && { kind: "calls", start, closed: true, ...read };
  return { kind: "unreadable", reason: read.message, start, end: text.length, closed: false };
}

function unlessQuoted(text: string, part: Part | null): Part | null {
  if (!part) return null;
  const before = text.slice(Math.max(0, part.start - 40), part.start);
  const fullStop = /(?:^|\n)$/.test(before) && text[part.end] === ".";
  SENTENCE_GOES_ON.lastIndex = part.end + (fullStop ? 1 : 0);
  if (/[`'"]$|\n> ?$|^> ?$/.test(before) || SENTENCE_GOES_ON.test(text)) return null;
  const sure =
    part.kind === "calls" || (part.closed && text.slice(part.start, part.end).includes("\n"));
  return sure || SENTENCE_ENDED.test(before) ? part : null;
}
