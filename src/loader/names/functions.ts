import { isObject } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import type { FunctionDefinition } from "../../models/chat.ts";
import type { ToolName } from "../catalog/catalog.ts";
import type { CatalogView, ReadTool } from "../catalog/catalog-view.ts";
import { typesOf } from "../schemas/schema.ts";
import { meantByName, unknownTool } from "../text/hints.ts";
import { oneLine } from "../text/quoting.ts";
import { ANY_QUERY, type Mistake } from "../text/wording.ts";
import { splitFunctionName } from "./function-names.ts";

/** OpenAI's limit on a function's description. */
const DESCRIPTION_CHARACTERS = 1_024;
/** One parameter with any other name makes Anthropic refuse the whole request. */
const PARAMETER_NAME = /^[\w.-]{1,64}$/;

export type NativeFunction = ToolName & { definition: FunctionDefinition };

export async function nativeFunctions(
  view: CatalogView,
  names: ToolName[],
): Promise<NativeFunction[]> {
  const servers = await view.servers();
  const groups = [...Map.groupBy(names, ({ server }) => server)].map(async ([name, group]) => {
    const server = servers.exact(name);
    if (!server) return [];
    const tools = await view.tools(server, [...new Set(group.map(({ tool }) => tool))]);
    const functions = tools.map(async (read) => {
      const definition = definitionOf(await view.functionName(server, read.tool), read);
      return { definition, server: server.name, tool: read.tool.name };
    });
    return Promise.all(functions);
  });
  return (await Promise.all(groups)).flat();
}

export async function resolveFunction(
  view: CatalogView,
  name: string,
): Promise<ToolName | Mistake> {
  const whole = await view.findQualified(name);
  if (whole?.tool) return { server: whole.server.name, tool: whole.tool.name };
  const toolName = splitFunctionName(name)?.[1] ?? name;
  if (whole) return { error: await unknownTool(view, whole.server, toolName) };
  const hint = await meantByName(view, toolName, []);
  const { words, syntax } = view;
  const search = words.findFunction(syntax.search(ANY_QUERY));
  return { error: `${words.noFunction(name)} ${hint ?? search}` };
}

/** A function that a model has named, and how each way of calling spells it. */
export interface Callee {
  python: string;
  native: string;
  parameters: string[];
  /** Whether the parameter may be a string. */
  takesText(parameter: string): boolean;
}

/** A name with no server in it must belong to just one of the `loaded` tools. */
export async function identify(
  view: CatalogView,
  name: string,
  loaded: () => Promise<ToolName[]>,
): Promise<Callee | "server" | null> {
  const whole = await view.findQualified(name);
  const found = whole?.tool ? [{ server: whole.server, tool: whole.tool }] : [];
  const servers = await view.servers();
  const among = found.length > 0 ? [] : await loaded();
  for (const [serverName, group] of Map.groupBy(among, ({ server }) => server)) {
    const server = servers.exact(serverName);
    const tool = server && (await view.toolNames(server)).find(name);
    if (tool && group.some((one) => one.tool === tool.name)) found.push({ server, tool });
  }
  const [only, another] = found;
  const [read] = only && !another ? await view.tools(only.server, [only.tool.name]) : [];
  if (!only || !read) return whole || another ? "server" : null;
  const { parameters } = read;
  return {
    python: `${only.server.alias}.${only.tool.alias}`,
    native: await view.functionName(only.server, only.tool),
    parameters: parameters.entries.map((parameter) => parameter.name),
    takesText(key) {
      const schema = parameters.find(key)?.schema;
      if (schema === undefined) return true;
      const types = parameters.document.alternatives(schema).map(typesOf);
      return types.some((some) => some.length === 0 || some.includes("string"));
    },
  };
}

function definitionOf(name: string, { tool, parameters }: ReadTool): FunctionDefinition {
  const entries = parameters.entries.map((entry) => {
    const name = [entry.name, entry.alias].find((spelling) => PARAMETER_NAME.test(spelling));
    return { ...entry, name: name ?? entry.name };
  });
  // OpenAI wants a plain object at the top, so the parameters of any union are laid side by side.
  const { $schema, $ref, allOf, anyOf, oneOf, not, ...plain } = tool.inputSchema;
  const schema: JsonObject = {
    ...plain,
    type: "object",
    properties: Object.fromEntries(entries.map(({ name, schema }) => [name, schema])),
    required: entries.filter(({ required }) => required).map(({ name }) => name),
  };
  return {
    name,
    description: oneLine(tool.description, DESCRIPTION_CHARACTERS),
    parameters: JSON.parse(JSON.stringify(schema, forProviders)),
  };
}

/** One array without `items` makes OpenAI refuse the whole request. */
function forProviders(key: string, value: Json): Json {
  if (key === "description" && typeof value === "string")
    return oneLine(value, DESCRIPTION_CHARACTERS);
  return isObject(value) && value.type === "array" ? { items: {}, ...value } : value;
}
