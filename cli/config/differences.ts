import { isDeepStrictEqual } from "node:util";
import type { Tracing, TracingConfig } from "../../client/index.ts";
import { defaultLoading } from "../../src/api/agents.ts";
import { ServerFields } from "../../src/api/servers.ts";
import { clipEnd } from "../../src/api/text.ts";
import { ConfigFile, type Section } from "./schema.ts";

type Fields = Record<string, unknown>;

const VALUE_CHARACTERS = 60;
/** Baton never gives these back whole, and they are never printed. */
const SECRET = ["api_key", "headers", "oauth", "secret", "url", "callback", "openapi"];
const MASKED = ["url", "callback", "base_url"];

/** How saving `wanted` would change what Baton shows as `current`, a line for each field. */
export function differences(section: Section, config: Fields, current: Fields): string[] {
  const { openapi, ...wanted } = config;
  // Baton shows an OpenAPI document's address as `url`, and keeps no other document to compare.
  if (typeof openapi === "string" && /^https?:/i.test(openapi)) wanted.url = openapi;
  // A Slack bot's token is neither shown nor printed.
  if (wanted.slack) {
    const { bot_token: _, ...slack } = wanted.slack as Fields;
    wanted.slack = slack;
  }
  const before = comparable(section, current, wanted);
  const fields = new Set([...Object.keys(wanted), ...settable(section, current)]);
  return [...fields].flatMap((field) => {
    const [from, to] = [before[field], wanted[field]];
    if (section === "servers" && isUnseen(field, wanted)) return [];
    const isSecret = SECRET.includes(field) || (section === "servers" && field === "base_url");
    if (isSecret) return secretChange(section, field, from, to) ?? [];
    return isDeepStrictEqual(from, to) ? [] : `${field}: ${shown(from)} → ${shown(to)}`;
  });
}

export function tracingDifferences(wanted: TracingConfig, current: Tracing): string[] {
  const { url, headers, content = false } = wanted;
  return [
    secretChange("tracing", "url", current.url, url),
    secretChange("tracing", "headers", current.header_names, headers),
    content !== current.content && `content: ${current.content} → ${content}`,
  ].filter((line) => typeof line === "string");
}

/** Any other tool source's own fields may be secret, and its `url` is made from them. */
function isUnseen(field: string, wanted: Fields): boolean {
  const known = [...Object.keys(ServerFields.shape), ...SECRET, ...MASKED];
  const isOwn = (name: string) => !known.includes(name);
  return isOwn(field) || (field === "url" && Object.keys(wanted).some(isOwn));
}

/** Whether it has a part that Baton does not show, and that may differ unseen. */
export function hasSecrets(section: Section, wanted: Fields): boolean {
  return section === "servers" || SECRET.some((field) => wanted[field] !== undefined);
}

function settable(section: Section, current: Fields): string[] {
  const entry = ConfigFile.shape[section].unwrap().valueType;
  const forms = "options" in entry ? entry.options : [entry];
  const fields = forms.flatMap((form) => Object.keys(form.shape));
  return fields.filter((field) => SECRET.includes(field) || field in current);
}

/** A view in the shape of a configuration. What Baton fills in itself is no difference. */
function comparable(section: Section, current: Fields, wanted: Fields): Fields {
  const unlessLeftOut = (field: string) => ({
    [field]: field in wanted ? current[field] : undefined,
  });
  switch (section) {
    case "endpoints":
      return {
        ...current,
        api_key: current.has_api_key || undefined,
        headers: current.header_names,
      };
    case "servers":
      return {
        ...current,
        ...unlessLeftOut("description"),
        ...unlessLeftOut("base_url"),
        per_user: current.per_user ?? (wanted.per_user === false ? false : undefined),
        headers: current.header_names,
        oauth: wanted.oauth && current.authorization,
      };
    case "agents":
      return {
        ...current,
        ...unlessLeftOut("prompt_version"),
        ...unlessLeftOut("candidate"),
        ...(wanted.candidate === null && { candidate: current.candidate ?? null }),
        ...(current.loading === defaultLoading(Number(current.prompt_version)) &&
          unlessLeftOut("loading")),
      };
    case "skills":
    case "examples":
    case "schedules":
      return current;
    case "hooks":
      return { ...current, secret: true, url: undefined };
  }
}

function secretChange(
  section: Section | "tracing",
  field: string,
  from: unknown,
  to: unknown,
): string | undefined {
  if (field === "headers") {
    const [had, has] = [((from ?? []) as string[]).toSorted(), Object.keys(to ?? {}).sort()];
    // Baton turns a password in a server's URL into this header.
    const given = had.filter((name) => name !== "Authorization" || to || section !== "servers");
    return isDeepStrictEqual(given, has) ? undefined : `headers: ${shown(had)} → ${shown(has)}`;
  }
  if (from === undefined || to === undefined) {
    return from === to ? undefined : `${field}: ${to === undefined ? "removed" : "added"}`;
  }
  if (!MASKED.includes(field)) return undefined;
  const [masked, url] = [from, to].map((value) => String(Object(value).url ?? value));
  return fitsMask(url as string, masked as string) ? undefined : `${field}: changed`;
}

/** Baton shows a URL with *** for each part that may be a secret. */
function fitsMask(url: string, masked: string): boolean {
  const partsOf = ({ origin, pathname, search }: URL) => [origin, ...pathname.split("/"), search];
  const [given, mask] = [partsOf(new URL(url)), partsOf(new URL(masked))];
  return (
    given.length === mask.length &&
    mask.every((part, at) => part === given[at] || (part.endsWith("***") && given[at] !== ""))
  );
}

function shown(value: unknown): string {
  return value === undefined ? "(none)" : clipEnd(JSON.stringify(value), VALUE_CHARACTERS);
}
