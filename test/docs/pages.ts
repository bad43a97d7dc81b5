import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { marked, type Token } from "marked";
import { ROOT } from "../../cli/root.ts";

/** The repository's Markdown files, by their paths from its root. */
export function markdownFiles(): string[] {
  const args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.md"];
  return execFileSync("git", args, { cwd: ROOT, encoding: "utf8" })
    .split("\0")
    .filter((file) => file && existsSync(path.join(ROOT, file)));
}

/** A page's tokens of one type, in order, at any depth. */
export function tokensOf(file: string, ...types: string[]) {
  const found: Token[] = [];
  marked.walkTokens(marked.lexer(readFileSync(path.resolve(ROOT, file), "utf8")), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

export interface Example {
  language: string;
  code: string;
  /** The file that the reader is to save it as. */
  title?: string;
  flags: string[];
  /** What it must print, among other things. */
  output?: string;
}

/**
 * A page's code blocks. Words after the language, which GitHub does not show, say how to test one:
 *
 * - `title="app.mjs"` is saved under that name. A `baton.jsonc` is then applied.
 * - `output` is part of what the block before it prints.
 * - `continued` is the rest of the program before it.
 * - `every-server` is Python for an agent that has all servers, not only the tutorial's.
 * - `server` starts `baton dev`.
 * - `not-run` needs an account, a download or a GPU.
 */
export function examplesOf(file: string): Example[] {
  const examples: Example[] = [];
  for (const { lang = "", text: code } of tokensOf(file, "code")) {
    const [language, ...flags] = lang.split(" ");
    const program = examples.findLast((example) => ["sh", "js"].includes(example.language));
    if (flags.includes("output")) program.output = code;
    else if (flags.includes("continued")) program.code += `\n${code}`;
    else examples.push({ language, code, flags, title: /title="(.+?)"/.exec(lang)?.[1] });
  }
  return examples;
}
