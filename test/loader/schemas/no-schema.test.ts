import { expect, test } from "vitest";
import { StrictValidator } from "../../../src/loader/schemas/strict-validator.ts";

const faultOf = (schema) => new StrictValidator(schema).schemaFault();

test.each([
  [{ total: "number" }, "#/total"],
  [{ name: "ticket", schema: { type: "object" } }, "#/name"],
  [{ type: "array", items: { total: "number" } }, "#/items/total"],
])("%j is refused, since any value would fit it", (schema, place) => {
  expect(faultOf(schema)).toContain(`at ${place}, this is no keyword`);
});

test.each([{}, { description: "Anything.", $schema: "x" }, { type: "string", widget: "text" }])(
  "%j is taken",
  (schema) => expect(faultOf(schema)).toBeUndefined(),
);
