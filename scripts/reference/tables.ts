// Turns Zod schemas and CLI commands into Markdown tables.
import type { Command } from "commander";
import * as z from "zod";

type JsonSchema = z.core.JSONSchema.JSONSchema;

export const code = (text: string) => `\`${text}\``;

export function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]) =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(header), `|${"---|".repeat(header.length)}`, ...rows.map(line)].join("\n");
}

const jsonSchemaOf = (schema: z.ZodType) =>
  z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }) as JsonSchema;

const fieldsOf = (object: JsonSchema) =>
  Object.entries(object.properties ?? {}) as [string, JsonSchema][];

/** A row for each field but those in `except`, and for the described fields of a nested object. */
export function fieldTable(schema: z.ZodType, except: string[] = []): string {
  const rows = (object: JsonSchema, prefix: string): string[][] =>
    fieldsOf(object)
      .filter(([name]) => !except.includes(prefix + name))
      .flatMap(([name, field]) => {
        if (!field.description) throw new Error(`Give the field ${prefix}${name} a .describe().`);
        const isRequired = object.required?.includes(name);
        const shown = isRequired ? "required" : defaultOf(field);
        const row = [code(prefix + name), typeOf(field), shown, field.description];
        const inner = withoutNull(field);
        return hasOwnRows(inner) ? [row, ...rows(inner, `${prefix}${name}.`)] : [row];
      });
  return table(["Field", "Type", "Default", "Meaning"], rows(jsonSchemaOf(schema), ""));
}

const hasOwnRows = (field: JsonSchema) => fieldsOf(field).some(([, part]) => part.description);

function withoutNull(field: JsonSchema): JsonSchema {
  const [only, other] = field.anyOf?.filter(({ type }) => type !== "null") ?? [];
  return only && !other ? only : field;
}

function defaultOf(field: JsonSchema): string {
  const text = JSON.stringify(field.default) ?? "";
  return ["", '""', "[]", "{}"].includes(text) ? "" : code(text);
}

/** A field's type, with the bounds that a user could meet. */
function typeOf(field: JsonSchema): string {
  const choices = field.enum ?? (field.const === undefined ? undefined : [field.const]);
  if (choices) return choices.map((choice) => code(JSON.stringify(choice))).join(", ");
  const alternatives = field.anyOf ?? field.oneOf;
  if (alternatives) return [...new Set(alternatives.map(typeOf))].join(" or ");
  if (field.type === "object" && field.properties && !hasOwnRows(field)) {
    return code(`{${namesOf(field).join(", ")}}`);
  }
  const type = field.format === "uri" ? "URL" : [field.type ?? "JSON"].flat().join(" or ");
  const most = field.maxLength ?? field.maxItems ?? field.maximum ?? Number.MAX_SAFE_INTEGER;
  return most < Number.MAX_SAFE_INTEGER ? `${type} ≤ ${most.toLocaleString("en")}` : type;
}

const namesOf = (object: JsonSchema) =>
  fieldsOf(object).map(([name]) => (object.required?.includes(name) ? name : `${name}?`));

/** A row for each type of event, without the fields that all events have. */
export function eventTable(events: z.ZodType[]): string {
  const rows = events.map(jsonSchemaOf).map((event) => {
    const type = String(fieldsOf(event).find(([name]) => name === "type")?.[1].const);
    if (!event.description) throw new Error(`Give the event ${type} a .describe().`);
    const fields = namesOf(event).filter((name) => !["type", "run", "at"].includes(name));
    return [code(type), fields.map(code).join(", "), event.description];
  });
  return table(["Type", "Fields", "Meaning"], rows);
}

/** The arguments and options of a command, but for the options with a description in `except`. */
export function optionTable(command: Command, except: string[] = []): string {
  const help = command.createHelp();
  const rows = [
    ...command.registeredArguments
      .filter(({ description }) => description)
      .map((argument) => [code(argument.name()), help.argumentDescription(argument)]),
    ...command.options
      .filter(({ description }) => !except.includes(description))
      .map((option) => [code(option.flags), help.optionDescription(option)]),
  ].map(([name = "", meaning = ""]) => [name, meaning.replaceAll("<", "\\<")]);
  return rows.length > 0 ? table(["Option", "Meaning"], rows) : "";
}
