// A document's operations as tools. `request.ts` turns a call back into a request.
import { fieldsOf, isObject, listOf, objectOf } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import type { SkippedTool, ToolDefinition } from "../../api/servers.ts";
import { clipEnd } from "../../api/text.ts";
import type { ReservedParameters } from "./credentials.ts";
import { dereference, documentTooLarge, stringOf, Unsupported } from "./document.ts";
import { bodyKind, isJsonType, PLACEHOLDER, type Route, type Slot } from "./request.ts";
import { Schemas } from "./schemas.ts";

const OPERATIONS = 10_000;
const PARAMETERS = 1_000;
const PATH_CHARACTERS = 2_000;
const TOOLS_CHARACTERS = 16_000_000;
const DESCRIPTION_CHARACTERS = 2_000;
/** TRACE is left out, since its reply is the request's own headers. */
const METHODS = ["get", "head", "options", "post", "put", "patch", "delete"];
const READS = ["get", "head", "options"];
/** Where two arguments have one name, the earlier location keeps it. */
const LOCATIONS = ["path", "query", "field", "body", "header", "cookie"];
const BODY_KINDS = ["json", "form", "multipart", "text", "bytes"];
const BYTES = { type: "string", contentEncoding: "base64" };
const FILE = {
  type: "object",
  properties: { data: BYTES, filename: { type: "string" }, mimeType: { type: "string" } },
  required: ["data"],
};

export interface Operation {
  method: string;
  path: string;
  item: JsonObject;
  fields: JsonObject;
}

export interface ToolOptions {
  reserved: ReservedParameters;
  /** The path that replaces the base URL's, for an operation with `servers` of its own. */
  rootOf(operation: Operation): string | undefined;
}

type Argument = { slot: Slot; schema: JsonObject; required: boolean };

/** Operations that cannot be read are added to `skipped`, here and in `toolsOf`. */
export function operationsOf(document: JsonObject, skipped: SkippedTool[]): Operation[] {
  const operations: Operation[] = [];
  for (const [path, node] of fieldsOf(document.paths)) {
    if (path.startsWith("x-")) continue;
    unlessUnsupported(path, skipped, () => {
      if (!path.startsWith("/") || path.length > PATH_CHARACTERS) {
        throw new Unsupported(
          `a path must start with / and have at most ${PATH_CHARACTERS} characters`,
        );
      }
      const item = dereference(document, node);
      for (const method of METHODS.filter((method) => isObject(item[method]))) {
        operations.push({ method, path, item, fields: objectOf(item[method]) });
      }
    });
    if (operations.length > OPERATIONS) throw documentTooLarge(`has over ${OPERATIONS} operations`);
  }
  return operations;
}

export function toolsOf(
  document: JsonObject,
  operations: Operation[],
  options: ToolOptions,
  skipped: SkippedTool[],
): ToolDefinition[] {
  const reader = new OperationReader(document, options);
  const tools: ToolDefinition[] = [];
  let characters = 0;
  for (const [name, operation] of named(operations)) {
    unlessUnsupported(name, skipped, () => {
      const tool = reader.tool(name, operation);
      characters += JSON.stringify(tool).length;
      tools.push(tool);
    });
    if (characters > TOOLS_CHARACTERS) {
      throw documentTooLarge(`makes over ${TOOLS_CHARACTERS} characters of tools`);
    }
  }
  return tools;
}

function unlessUnsupported(tool: string, skipped: SkippedTool[], read: () => void): void {
  try {
    read();
  } catch (error) {
    if (!(error instanceof Unsupported)) throw error;
    skipped.push({ tool, reason: error.message });
  }
}

/** An id that two operations share names neither, so `allow` cannot pass from one to the other. */
function named(operations: Operation[]): Map<string, Operation> {
  const byId = Map.groupBy(operations, ({ fields }) => stringOf(fields.operationId));
  const names = new Map<string, Operation>();
  for (const [id, [only, other]] of byId) if (id && only && !other) names.set(id, only);
  const identified = new Set(names.values());
  for (const operation of operations.filter((each) => !identified.has(each))) {
    const path = operation.path.replace(PLACEHOLDER, "/by/$1/");
    const words = [operation.method, ...(path.match(/[\p{L}\p{N}]+/gu) ?? [])];
    names.set(unused(words.join("_"), names), operation);
  }
  return names;
}

function unused(name: string, taken: Map<string, unknown>): string {
  let free = name;
  for (let count = 2; taken.has(free); count++) free = `${name}_${count}`;
  return free;
}

class OperationReader {
  readonly #document: JsonObject;
  readonly #options: ToolOptions;
  readonly #schemas: Schemas;

  constructor(document: JsonObject, options: ToolOptions) {
    this.#document = document;
    this.#options = options;
    this.#schemas = new Schemas(document);
  }

  tool(name: string, operation: Operation): ToolDefinition {
    const { method, path } = operation;
    const root = this.#options.rootOf(operation);
    const parameters = this.#parameters(operation);
    const body = this.#body(operation);
    const [bodySchema = {}, ...schemas] = this.#schemas.copy(
      [body?.media.schema, ...parameters.map(({ schema }) => schema)],
      "input",
    );
    const inBody = body && bodyArguments(body, bodySchema);
    const all = byName([
      ...parameters.map((parameter, at) => ({ ...parameter, schema: schemas[at] ?? {} })),
      ...(inBody?.list ?? []),
    ]);
    const result = this.#result(operation);
    const route: Route = {
      method: method.toUpperCase(),
      // Some documents tell operations on one path apart by a fragment, which is never sent.
      path: path.replace(/#.*/s, ""),
      root,
      slots: Object.fromEntries(all.map(([name, { slot }]) => [name, slot])),
      body: body && { type: body.type, required: body.required, open: Boolean(inBody?.more) },
      accept: result.accept,
    };
    const readOnly = READS.includes(method);
    return {
      name,
      description: descriptionOf(operation),
      inputSchema: {
        type: "object",
        properties: Object.fromEntries(all.map(([name, { schema }]) => [name, schema])),
        required: all.filter(([, { required }]) => required).map(([name]) => name),
        ...(inBody?.more && { additionalProperties: inBody.more }),
      },
      ...(result.schema && { outputSchema: result.schema }),
      repeatable: readOnly || method === "put",
      readOnly,
      destructive: method === "delete",
      callDetails: route as unknown as JsonObject,
    };
  }

  /** An operation's own parameter replaces its path's. Their schemas are not yet copied. */
  #parameters({ path, item, fields }: Operation): Argument[] {
    const placeholders = [...path.replace(/#.*/s, "").matchAll(PLACEHOLDER)].map(
      ([, name]) => name,
    );
    const declared = [...listOf(item.parameters), ...listOf(fields.parameters)];
    if (declared.length > PARAMETERS) throw new Unsupported(`it has over ${PARAMETERS} parameters`);
    const found = new Map<string, Argument>();
    for (const node of [
      ...placeholders.map((name = "") => ({ name, in: "path", schema: { type: "string" } })),
      ...declared,
    ]) {
      const parameter = dereference(this.#document, node);
      const [name, location] = [stringOf(parameter.name), stringOf(parameter.in)];
      if (!name || !["path", "query", "header", "cookie"].includes(location)) {
        throw new Unsupported(
          "it has a parameter with no name, or in a place that OpenAPI 3 lacks",
        );
      }
      if (location === "path" && !placeholders.includes(name)) continue;
      if (this.#options.reserved.has(location, name)) continue;
      const [type, media] = fieldsOf(parameter.content)[0] ?? [];
      const schema = parameter.schema ?? objectOf(media).schema ?? {};
      const { description } = parameter;
      found.set(`${location} ${location === "header" ? name.toLowerCase() : name}`, {
        slot: {
          in: location as Slot["in"],
          name,
          ...styleOf({ ...parameter, contentType: type ?? null }),
        },
        schema: { ...(description && { description }), allOf: [schema] },
        required: location === "path" || parameter.required === true,
      });
    }
    return [...found.values()];
  }

  #body({ method, fields }: Operation): Body | undefined {
    const { content, required, description } = dereference(this.#document, fields.requestBody);
    const [best] = fieldsOf(content)
      // A range such as */* is what some frameworks write for JSON.
      .map(([type, media]) => ({ type: concreteType(type), media: objectOf(media) }))
      .sort((a, b) => BODY_KINDS.indexOf(bodyKind(a.type)) - BODY_KINDS.indexOf(bodyKind(b.type)));
    if (!best) return undefined;
    if (method !== "get" && method !== "head") {
      return { ...best, required: required === true, description: stringOf(description) };
    }
    if (required !== true) return undefined;
    throw new Unsupported(`it needs a body, which a ${method.toUpperCase()} cannot have`);
  }

  /** The shape only informs the model, so an operation is kept even if it cannot be read. */
  #result({ method, fields }: Operation): { accept?: string; schema?: JsonObject } {
    let accept: string | undefined;
    try {
      const contents = fieldsOf(fields.responses)
        .filter(([status]) => status.startsWith("2"))
        .flatMap(([, response]) => fieldsOf(dereference(this.#document, response).content));
      const [type, media] =
        contents.find(([type]) => type.startsWith("application/json")) ??
        contents.find(([type]) => isJsonType(concreteType(type))) ??
        [];
      if (type === undefined || method === "head") return {};
      accept = type;
      const [schema = {}] = this.#schemas.copy([objectOf(media).schema], "output");
      return Object.keys(schema).length > 0 ? { accept, schema } : { accept };
    } catch (error) {
      if (error instanceof Unsupported) return { accept };
      throw error;
    }
  }
}

type Body = { type: string; media: JsonObject; required: boolean; description: string };

function concreteType(type: string): string {
  if (/^(?:\*\/\*|application\/\*(?:\+json)?)$/.test(type)) return "application/json";
  return type === "text/*" ? "text/plain" : type.endsWith("/*") ? "application/octet-stream" : type;
}

/** An object's properties are arguments of their own. Any other body is one argument, `body`. */
function bodyArguments(body: Body, schema: JsonObject): { list: Argument[]; more?: Json } {
  const { required } = body;
  const kind = bodyKind(body.type);
  const whole = (own: JsonObject) => {
    const description = clipEnd(body.description || stringOf(schema.description), 400);
    const described = { ...own, ...(description && { description }) };
    return { list: [{ slot: { in: "body", name: "body" } as Slot, schema: described, required }] };
  };
  if (kind === "text") return whole({ type: "string", contentMediaType: body.type });
  if (kind === "bytes") return whole(BYTES);
  const shapes = [schema, ...listOf(schema.anyOf).map(objectOf)].filter((s) => s.type !== "null");
  const fields = Map.groupBy(
    shapes.flatMap((shape) => fieldsOf(shape.properties)),
    ([name]) => name,
  );
  const isPlain = ({ type = "object", anyOf }: JsonObject, at: number) =>
    [type].flat().includes("object") && (at === 0 || !anyOf);
  if (!shapes.every(isPlain)) return whole(schema);
  if (fields.size === 0)
    return schema.additionalProperties === false ? { list: [] } : whole(schema);
  const list = [...fields].map(([name, declared]): Argument => {
    const forms = [...new Set(declared.map(([, form]) => JSON.stringify(form)))];
    const own: JsonObject = JSON.parse(forms.length > 1 ? `{"anyOf":[${forms}]}` : `${forms}`);
    const encoding = objectOf(objectOf(body.media.encoding)[name]);
    const file = kind === "multipart" ? fileSchema(own) : undefined;
    const fileType = stringOf(encoding.contentType).match(/^[\w.+-]+\/[\w.+-]+$/)?.[0];
    const form = file ? { file: fileType ?? "application/octet-stream" } : styleOf(encoding);
    return {
      slot: { in: "field", name, ...form },
      schema: file ?? own,
      required: required && listOf(schema.required).includes(name),
    };
  });
  return { list, more: shapes.find((shape) => shape.additionalProperties)?.additionalProperties };
}

/** Undefined unless the field is a file, or a list of them. */
function fileSchema(schema: JsonObject): JsonObject | undefined {
  const { description, items, anyOf, format, contentMediaType, contentEncoding } = schema;
  const described = (form?: JsonObject) => form && { ...form, ...(description && { description }) };
  if (format === "binary" || (contentMediaType && !contentEncoding)) {
    return described({ anyOf: [BYTES, FILE] });
  }
  const item = isObject(items) && fileSchema(items);
  if (item) return described({ type: "array", items: item });
  return described(listOf(anyOf).map(objectOf).map(fileSchema).find(Boolean));
}

function styleOf({ style, explode, contentType }: JsonObject): Partial<Slot> {
  return {
    ...(typeof style === "string" && { style }),
    ...(typeof explode === "boolean" && { explode }),
    ...(isJsonType(stringOf(contentType)) && { json: true }),
  };
}

/** A name that is taken gets its location in front: `body_name`, `header_id`. */
function byName(list: Argument[]): [string, Argument][] {
  const rank = ({ slot }: Argument) => LOCATIONS.indexOf(slot.in);
  const groups = Map.groupBy(
    list.toSorted((a, b) => rank(a) - rank(b)),
    ({ slot }) => slot.name,
  );
  const names = new Map([...groups].map(([name, [first]]) => [name, first as Argument]));
  for (const later of [...groups.values()].flatMap((group) => group.slice(1))) {
    const prefix = { field: "body", body: "request" }[later.slot.in as string] ?? later.slot.in;
    names.set(unused(`${prefix}_${later.slot.name}`, names), later);
  }
  return [...names];
}

function descriptionOf({ method, path, item, fields }: Operation): string {
  const own = [fields.summary, fields.description].map(stringOf);
  const [summary = "", details = ""] = own.some(Boolean)
    ? own
    : [item.summary, item.description].map(stringOf);
  const lead = details.startsWith(summary) ? "" : summary.replace(/(?<![.!?])$/, ".");
  const text = `${lead} ${details}`.trim() || `${method.toUpperCase()} ${path}`;
  return clipEnd(fields.deprecated === true ? `Deprecated. ${text}` : text, DESCRIPTION_CHARACTERS);
}
