import * as z from "zod";
import { withChange } from "../api/changes.ts";
import { isLoopback } from "../api/endpoint-address.ts";
import { BatonError, isBatonError } from "../api/errors.ts";
import { type Json, type JsonObject, objectOf } from "../api/exact-json.ts";
import { JsonObject as AnyObject } from "../api/json.ts";
import { Name } from "../api/names.ts";
import type { Condition, SavedKind } from "../tenants/config/saved.ts";
import { type AppContext, callersTenant } from "./context.ts";
import { type Route, route } from "./route.ts";
import { validate } from "./validation.ts";

export const Change = AnyObject.describe(
  "Some fields of the `PUT` body. Each replaces the saved one, and null removes it. Inside `headers`, `oauth`, `callback` and `slack` the same holds for each field.",
);

/** Each time that a `PATCH` loses, another request has won. */
const MOST_TRIES = 20;

interface Saving<Schema extends z.ZodType> {
  body: Schema;
  /** What a `PATCH` must result in, if that is only one of the body's forms. */
  changed?: z.ZodType<z.output<Schema>>;
  view: z.ZodType;
  name?: z.ZodType<string>;
  save(
    context: AppContext,
    name: string,
    config: z.output<Schema>,
    how: { condition?: Condition; saved?: JsonObject },
  ): unknown;
}

/** The three ways to save an entry: in place of any other, under a free name, and in part. */
export function savingRoutes<Schema extends z.ZodType>(
  Kind: Capitalize<Exclude<SavedKind, "tracing">>,
  { body, changed = body as z.ZodType<z.output<Schema>>, view, name = Name, save }: Saving<Schema>,
): Route[] {
  const kind = Kind.toLowerCase() as SavedKind;
  const common = { params: { name }, body: body as z.ZodType<z.output<Schema>> };
  return [
    route(
      `PUT /${kind}s/{name}`,
      { id: `put${Kind}`, summary: `Save the ${kind}`, ...common, replies: { 200: view } },
      (context, { name, body }) => save(context, name, body, {}),
    ),
    route(
      `POST /${kind}s/{name}`,
      {
        id: `create${Kind}`,
        summary: `Save the ${kind}, unless its name is taken`,
        ...common,
        replies: { 201: view },
      },
      (context, { name, body }) => save(context, name, body, { condition: "free" }),
    ),
    route(
      `PATCH /${kind}s/{name}`,
      {
        id: `change${Kind}`,
        summary: `Change some fields of the ${kind}`,
        params: { name },
        body: Change,
        replies: { 200: view },
      },
      (context, { name, body: change }) =>
        changeEntry(context, kind, name, (saved, condition) =>
          save(context, name, patched(changed, saved, change), { condition, saved }),
        ),
    ),
  ];
}

/** Reads an entry and has it saved again. If another request got in between, it starts over. */
export async function changeEntry<Reply>(
  context: AppContext,
  kind: SavedKind,
  name: string,
  save: (saved: JsonObject, condition: Condition) => Reply,
): Promise<Awaited<Reply>> {
  const read = () => callersTenant(context).saved(kind, name);
  let entry = await read();
  for (let tries = 1; ; tries++) {
    const { config, stamp } = entry;
    try {
      return await save(config, { stamp });
    } catch (error) {
      if (!isBatonError(error, "conflict") || tries === MOST_TRIES) throw error;
      entry = await read();
      if (entry.stamp === stamp) throw error;
    }
  }
}

/** What a `PATCH` makes of an entry, as the body of a `PUT`. */
export function patched<Schema extends z.ZodType>(
  schema: Schema,
  saved: JsonObject,
  change: JsonObject,
): z.output<Schema> {
  const forms = schema instanceof z.ZodUnion ? schema.options : [schema];
  const fields = forms.flatMap((form) => Object.keys((form as z.ZodObject).shape));
  const kept = Object.entries(saved).filter(
    ([name, value]) => value !== undefined && fields.includes(name),
  );
  const before = Object.fromEntries(kept);
  const after = withChange(before, change);
  refuseMovedSecrets(before, after, change);
  return validate(schema, after, "The body", []);
}

/** Each place that holds a secret, and the address that decides where that is sent. */
const SECRETS: [path: string, address: (config: JsonObject) => Json | undefined][] = [
  ["api_key", mainAddress],
  ["headers", mainAddress],
  ["oauth.client_secret", mainAddress],
  ["oauth.client_secret", (config) => at(config, "oauth.issuer")],
  ["callback.secret", (config) => at(config, "callback.url")],
  ["slack.bot_token", (config) => at(config, "slack.api_url") ?? "https://slack.com"],
];

/** An OpenAPI document may name any address, so with no `base_url` only the same one is the same. */
function mainAddress({ base_url, url, openapi, model }: JsonObject): Json | undefined {
  // A model on this machine may get another port at each start.
  if (model && typeof base_url === "string" && isLoopback(base_url)) return "http://localhost";
  return base_url ?? url ?? [openapi ?? null];
}

function at(config: JsonObject, path: string): Json | undefined {
  return path.split(".").reduce<Json | undefined>((value, key) => objectOf(value)[key], config);
}

/** Whoever could send a stored secret to another host could read it. */
function refuseMovedSecrets(before: JsonObject, after: JsonObject, change: JsonObject): void {
  const origin = (address?: Json) =>
    (typeof address === "string" && URL.parse(address)?.origin) || JSON.stringify(address);
  const moved = SECRETS.flatMap(([path, address]) => {
    if (origin(address(before)) === origin(address(after)) || !at(after, path)) return [];
    if (path !== "headers") return at(change, path) === undefined ? [path] : [];
    const given = objectOf(change.headers);
    return Object.keys(objectOf(after.headers)).every((name) => Object.hasOwn(given, name))
      ? []
      : [path];
  });
  if (moved.length === 0) return;
  const fault = "a stored secret cannot go to another host, so give it again or remove it";
  const paths = [...new Set(moved)];
  const message = `${paths.map((path) => `${path}: ${fault}`).join("; ")}.`;
  const fields = paths.map((path) => ({ path: path.split("."), message: `${fault}.` }));
  throw new BatonError("invalid_request", message).at(fields);
}
