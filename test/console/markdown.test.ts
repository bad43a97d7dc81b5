import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { Markdown } from "../../console/text/markdown.tsx";

vi.mock("preact/hooks", () => ({ useMemo: (make) => make(), useState: (first) => [first] }));

/** The text of an element, with the names of `tags` spelled out. */
function textOf(node, tags = []) {
  if (Array.isArray(node)) return node.map((child) => textOf(child, tags)).join("");
  if (typeof node !== "object" || node === null) return node || "";
  if (typeof node.type === "function") return textOf(node.type(node.props), tags);
  const inside = textOf(node.props.children, tags);
  return tags.includes(node.type) ? `<${node.type}>${inside}</${node.type}>` : inside;
}
const shown = (text, tags?) => textOf(Markdown({ text }), tags);

test.each([
  "12500.",
  "12*4.95 + 3*2.50",
  "2**3 + 4**2",
  "(a+b)*c*(d+e)",
  "10~20 or 30~40",
  "__init__.py and _private_",
  "**/*.ts and src/*/lib/*",
  "C:\\Users\\me\\_data and \\\\host\\share\\\nnext",
  "> 100",
  ">= 5",
  "# of items: 3",
  "rows[0](x)",
  "[1]: 42",
  "AT&T, a&copy=1",
  "a|b\n-|-\n1|2|3",
  "```12500\n```",
])("%j is shown as it was written", (text) => {
  expect(shown(text)).toBe(text);
});

test.each([
  ["We have **12**, *not* ~~13~~.", "We have <strong>12</strong>, <em>not</em> <del>13</del>."],
  ["**Total:** 5&euro; (`&euro;`)", "<strong>Total:</strong> 5€ (<code>&euro;</code>)"],
  ["共**十二**个", "共<strong>十二</strong>个"],
  ["3. a\n7. b", "<li>3.a</li><li>7.b</li>"],
  ["- 5\n- [x] b", "<li>-5</li><li>-[x] b</li>"],
  ["# Stock\n> Low", "<h3>Stock</h3><blockquote>Low</blockquote>"],
  ["a|b\n-|-:\n1|2", "ab<td>1</td><td>2</td>"],
])("%j is formatted", (text, expected) => {
  expect(shown(text, ["strong", "em", "del", "code", "li", "h3", "blockquote", "td"])).toBe(
    expected,
  );
});

test("whatever marks surround them, an answer's digits are all shown, in order", () => {
  const pieces = ["1", "23", "0", "a", " ", "\n", "\n\n", "```", "-|-", ...'*_~\\|.)([]:#>-+!`"<='];
  const answers = fc.array(fc.constantFrom(...pieces), { size: "medium", maxLength: 30 });
  const digits = (text) => text.replace(/\D/g, "");
  const holds = fc.property(answers, (parts) => {
    // A fence's language, such as python3, is the one word that is not shown.
    const text = parts.join("").replace(/(```|~~~) *a/g, "$1\na");
    expect(digits(shown(text))).toBe(digits(text));
  });
  fc.assert(holds, { seed: 1, numRuns: 5000 });
});
