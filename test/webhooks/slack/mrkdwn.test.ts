import * as fc from "fast-check";
import { expect, test } from "vitest";
import { sectionsOf } from "../../../src/webhooks/slack/mrkdwn.ts";
import { postsForEnd, postsForWait } from "../../../src/webhooks/slack/posts.ts";

const PARTS = ["<!channel>", "<@U1>", "<https://a.test|b>", "&lt;", "&", "😀", "\n", " ", "word"];
const LINKS = ["http://a ", "https://a.test/?b=1&c=2", "https://a.test|b", "https://a@b.test"];

test("any text fits its sections, loses nothing, and has no markup but links that show their address", () => {
  const run = fc.tuple(fc.constantFrom(...PARTS, ...LINKS), fc.integer({ min: 1, max: 400 }));
  const texts = fc.array(run).map((runs) => runs.map(([part, n]) => part.repeat(n)).join(""));
  const property = fc.property(texts, (text) => {
    const { sections } = sectionsOf(text, Infinity);
    expect(sections.every((each) => each.length <= 3000 && each.isWellFormed())).toBe(true);
    const bare = sections.join("").replace(/<(https?:\/\/[^<>|]+)>/g, "$1");
    expect(bare).not.toMatch(/[<>]/);
    const shown = bare.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
    expect(shown.replace(/\s/g, "")).toBe(text.replace(/\s/g, ""));
  });
  return fc.assert(property, { seed: 1, numRuns: 60 });
});

test("code that is cut is closed and opened again, and an endless answer says where the rest is", () => {
  const { sections } = sectionsOf(`\`\`\`\n${"x = 1\n".repeat(1000)}\`\`\``, 20);
  expect(sections.map((each) => each.match(/```/g).length)).toEqual([2, 2, 2]);
  const posts = postsForEnd({ id: "run_1", status: "completed", output: "word ".repeat(1e6) });
  expect([posts.length, posts.at(-1).text]).toEqual([21, expect.stringContaining("run_1")]);
});

test("there are no buttons for a call that cannot be shown whole, or that nobody may approve", () => {
  const hasButtons = (note, approvers) => {
    const wait = { id: "w", kind: "approval", server: "s", tool: "t", arguments: { note } };
    const [{ blocks }] = postsForWait("run_1", wait, { person: "U1", approvers });
    return blocks.some(({ type }) => type === "actions");
  };
  expect(hasButtons("x".repeat(8000), ["U2"])).toBe(true);
  expect(hasButtons("x".repeat(9000), ["U2"])).toBe(false);
  expect(hasButtons("x", [])).toBe(false);
});
