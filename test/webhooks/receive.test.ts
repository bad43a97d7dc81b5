import * as fc from "fast-check";
import { expect, test } from "vitest";
import { HookConfig } from "../../src/api/hooks.ts";
import { Name } from "../../src/api/names.ts";
import { DELIVERY_DAYS, pinSession } from "../../src/tenants/config/hooks.ts";
import { receive } from "../../src/webhooks/receive.ts";
import { MAX_RENDERED_CHARACTERS, render, sessionName } from "../../src/webhooks/templates.ts";
import { tenantParts } from "../tenants/parts.ts";
import { deliveryOf, SECRET, signed } from "./senders.ts";

const FORM = { "content-type": "application/x-www-form-urlencoded" };
const BASE = { agent: "agent", scheme: "standard", secret: SECRET };

async function received(fields, payload, headers?) {
  const hook = { name: "hook", ...HookConfig.parse({ ...BASE, ...fields }) };
  const body = typeof payload === "string" ? payload : JSON.stringify(payload);
  return receive(hook, deliveryOf(await signed(hook.scheme, body, { headers })), Date.now());
}

test("templates take text as it is and the rest as JSON, and never read a value as a template", async () => {
  const input = "{{ a.0.b }} {{n}} {{no}} {{a}} [{{gone.deeper}}] {{gone|n}} {{text}}";
  const payload = { a: [{ b: "é" }], n: 0, no: false, text: "{{n}} $&" };
  expect((await received({ input }, payload)).input).toBe('é 0 false [{"b":"é"}] [] 0 {{n}} $&');
});

test("a path reaches only what the JSON holds", () => {
  const template = "{{constructor}}{{__proto__}}{{list.length}}{{text.length}}{{text.0}}";
  expect(render(template, { list: [1], text: "abc" }).text).toBe("");
  expect(render("{{__proto__.a}}", JSON.parse('{"__proto__": {"a": 1}}')).text).toBe("1");
});

test("a template's result is bounded", () => {
  const payload = { half: "x".repeat(MAX_RENDERED_CHARACTERS / 2) };
  expect(render("{{half}}{{half}}", payload).text).toHaveLength(MAX_RENDERED_CHARACTERS);
  expect(() => render("{{half}}{{half}}!", payload)).toThrow("Name smaller parts");
});

test.each(["{{a", "{{}}", "{{a..b}}", "{{a|}}"])("the template %s is refused", (input) => {
  expect(HookConfig.safeParse({ ...BASE, input }).error.issues[0].path).toEqual(["input"]);
});

test("any texts give legal session names, as distinct as they are", () => {
  const text = fc.tuple(
    fc.constantFrom("", "x".repeat(127)),
    fc.string({ unit: fc.constantFrom(..."a._/ é\ud800", "\udc00"), maxLength: 3 }),
  );
  const holds = fc.property(fc.array(text, { minLength: 30 }), (parts) => {
    const texts = parts.map((pair) => pair.join(""));
    const names = texts.map(sessionName);
    expect(names.filter((name) => !Name.safeParse(name).success || name === "..")).toEqual([]);
    expect(new Set(names).size).toBe(new Set(texts).size);
  });
  fc.assert(holds, { seed: 1 });
  expect(sessionName("pr-12")).toBe("pr-12");
  // Names are stored, so this one must never change.
  expect(sessionName("acme/shop#1")).toBe("acme_shop_1-27f6a6201b795ba7e2e3829fb79b0cf6");
});

test("`when` meets a 64-bit id by all its digits, written in quotes", async () => {
  const when = { id: "9007199254740993", list: [{ id: "9007199254740993" }, 1] };
  const kindOf = async (id) =>
    (await received({ when }, `{"id": ${id}, "list": [{"id": ${id}}, 1]}`)).kind;
  expect(await kindOf("9007199254740993")).toBe("run");
  expect(await kindOf("9007199254740992")).toBe("ignored");
});

test("64-bit ids keep their digits", async () => {
  const { session } = await received({ session: "o-{{id}}" }, '{"id": 820982911946154509}');
  expect(session).toBe("o-820982911946154509");
});

test.each([{}, { user: null }, { user: "" }])(
  "%j lacks the session's value, and gets a session of its own",
  async (payload) => {
    expect((await received({ session: "user-{{user}}" }, payload)).session).toBe("hook:one");
  },
);

test.each([
  [{ n: 1, tags: ["a"] }, "run"],
  [{ n: 1, tags: ["a"], event: { bot_id: null } }, "run"],
  [{ n: 1, tags: ["a"], event: { bot_id: "B1" } }, "ignored"],
  [{ n: "1", tags: ["a"] }, "ignored"],
  [{ n: 1 }, "ignored"],
])("`when` takes %j as: %s", async (payload, kind) => {
  const when = { n: 1, tags: ["a"], "event.bot_id": null };
  expect((await received({ when }, payload)).kind).toBe(kind);
});

test.each([
  ["github", `payload=${encodeURIComponent('{"text":"a+b é"}')}`, "one"],
  ["slack", "command=%2Fask&text=a%2Bb+%C3%A9&trigger_id=1.2", "1.2"],
  ["slack", `payload=${encodeURIComponent('{"text":"a+b é","trigger_id":"3.4"}')}`, "3.4"],
  ["standard", '{"text":"a+b é"}', "one"],
])("%s: the form %s is read", async (scheme, body, id) => {
  const reception = await received({ scheme, input: "{{text}}" }, body, FORM);
  expect(reception).toMatchObject({ id, input: "a+b é" });
});

test("a delivery whose input would be blank starts no run", async () => {
  expect(await received({ input: "{{title}}\n{{body}}" }, { body: null })).toEqual({
    kind: "ignored",
  });
});

test("Slack's credentials are no part of the default input", async () => {
  const body = "token=hush&command=%2Fask&text=Hi&response_url=https%3A%2F%2Fhooks.example%2Fhush";
  expect((await received({ scheme: "slack" }, body, FORM)).input).toBe(
    '{"command":"/ask","text":"Hi"}',
  );
});

test("a delivery with no id is known by its content", async () => {
  const ids = [];
  for (const n of [1, 1, 2]) ids.push((await received({ scheme: "stripe" }, { n })).id);
  expect(ids.map((id) => id === ids[0])).toEqual([true, true, false]);
});

test("a payload may nest 128 levels, and must be JSON", async () => {
  const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
  expect((await received({}, nested(128))).kind).toBe("run");
  await expect(received({}, nested(129))).rejects.toThrow("nests");
  await expect(received({}, "hello")).rejects.toThrow("not JSON");
});

test("a delivery's session is remembered for seven days, and then forgotten", () => {
  const { database } = tenantParts();
  const onDay = (day) => pinSession(database, "key", `day-${day}`, day * 86_400_000);
  expect([0, DELIVERY_DAYS, DELIVERY_DAYS + 1].map(onDay)).toEqual(["day-0", "day-0", "day-8"]);
  expect(database.query("SELECT day FROM deliveries")).toEqual([{ day: 8 }]);
});

test.each([
  ["secret", 512, (size) => ({ secret: "x".repeat(size) })],
  ["input", 100_000, (size) => ({ input: "x".repeat(size) })],
  ["session", 1000, (size) => ({ session: "x".repeat(size) })],
  ["path", 500, (size) => ({ when: { ["x".repeat(size)]: 1 } })],
  ["list of conditions", 100, (size) => ({ when: { ...Array(size).fill(1) } })],
])("a hook's %s may have a size of %i, and no more", (_, limit, fields) => {
  const fits = (size) =>
    HookConfig.safeParse({ ...BASE, scheme: "slack", ...fields(size) }).success;
  expect([fits(limit), fits(limit + 1)]).toEqual([true, false]);
});
