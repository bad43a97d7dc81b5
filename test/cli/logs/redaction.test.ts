import { expect, test } from "vitest";
import { Redactor } from "../../../cli/logs/redaction.ts";

const lineOf = (input, fields = {}) => ({
  ...{ run: "run_1", session: "ada-chat", user: "ada", input },
  ...{ calls: [], cells: [], answer: null, messages: [], ...fields },
});
const redact = (line, patterns = []) => new Redactor(true, patterns).redact([line])[0];

test("one value gets one stand-in, in any spelling and anywhere in a run", () => {
  const values = { to: "ada@lovelace.org", phone: 4155550123, card: "4242424242424242" };
  const line = lineOf("Ada@Lovelace.org, +1 (415) 555-0123, 4242 4242 4242 4242, ORD-77", {
    calls: [{ arguments: values, result: { "ada@lovelace.org": "ORD-77" } }],
    messages: [{ content: JSON.stringify({ note: "Hi\nada@lovelace.org", ...values }) }],
  });
  const hidden = redact(line, [/ORD-\d+/gu]);
  expect(JSON.stringify(hidden)).not.toMatch(/ada\b|lovelace|555.?0123|4242.?4242|ORD/i);
  const [address, phone, card, order] = hidden.input.split(", ");
  const digits = (text) => text.replace(/\D/g, "");
  const same = { to: address, phone: Number(digits(phone).slice(1)), card: digits(card) };
  expect(hidden.calls).toEqual([{ arguments: same, result: { [address]: order } }]);
  expect(JSON.parse(hidden.messages[0].content)).toEqual({ note: `Hi\n${address}`, ...same });
});

test.each([
  "020 7946 0958",
  "+44 20 7946 0958",
  "06 12 34 56 78",
  "tel: 2079460958",
  "378282246310005",
])("%s is replaced", (text) => expect(redact(lineOf(`Use ${text}.`)).input).not.toContain(text));

test("dates, times, ids and amounts stay", () => {
  const text =
    "2023-11-30 10:00:00, 2023-11-30T10:00:00+01:00, 01-02-2024, 00000256, 1701302400000, 1234567890, 0.4242424242424242, 4242424242424243, 1,250.00, 10.0.0.1, @ada";
  expect(redact(lineOf(text)).input).toBe(text);
});

test("an imported log's id is redacted too", () => {
  expect(redact(lineOf("Hi", { run: "ada@lovelace.org#2" })).run).toMatch(/^person-\w+@example/);
});

test("the user's id has one stand-in, in the prompt and in calls", () => {
  const line = lineOf('The id is "ada", in Canada.', { calls: [{ arguments: { of: "ada" } }] });
  const { user, input, calls } = redact(line);
  expect([input, calls[0].arguments.of]).toEqual([`The id is "${user}", in Canada.`, user]);
});
