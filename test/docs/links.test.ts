import { existsSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../cli/root.ts";
import { markdownFiles, tokensOf } from "./pages.ts";

/** As GitHub makes them. */
const anchorsOf = (file) =>
  tokensOf(file, "heading").map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );

function linksOf(page) {
  return tokensOf(page, "link", "image")
    .filter(({ href }) => !/^\w+:/.test(href))
    .map(({ href }) => {
      const [file, anchor] = href.split("#");
      return { page, href, anchor, file: file ? path.join(path.dirname(page), file) : page };
    });
}

test("every link leads to a file and a heading that exist", () => {
  const broken = markdownFiles()
    .flatMap(linksOf)
    .filter(
      ({ file, anchor }) =>
        !existsSync(path.join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor)),
    );
  expect(broken.map(({ page, href }) => `${page}: ${href}`)).toEqual([]);
});

test("every page of the manual can be reached from the README", () => {
  const reached = new Set(["README.md"]);
  for (const page of reached) {
    for (const { file } of linksOf(page)) if (file.endsWith(".md")) reached.add(file);
  }
  const lost = markdownFiles().filter((file) => file.startsWith("docs/") && !reached.has(file));
  expect(lost).toEqual([]);
});
