import { BatonError } from "../api/errors.ts";
import { isObject, objectOf } from "../api/exact-json.ts";
import type { JsonObject } from "../api/json.ts";
import { type Json, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import type { Listing, SkippedTool, ToolDefinition } from "../api/servers.ts";
import { clipEnd } from "../api/text.ts";
import type { ConnectionOptions } from "../api/tool-source.ts";
import { causeOf, Http, type HttpServer } from "../http/client.ts";
import { within } from "../http/deadline.ts";
import { CAUSE_CHARACTERS, Fault, Stale, TooLarge } from "../http/fault.ts";
import { connect, styleOf } from "./handshake.ts";
import type { Link } from "./link.ts";
import { errorText } from "./transport.ts";

/** Over all pages. A list is held whole, in an isolate that has 128 MB. */
export const LISTING_BYTES = 32 * 1024 * 1024;
const LISTING_MS = 5 * 60_000;
/** Pages in a row that bring no new tool. */
const BARREN_PAGES = 10;
const DESCRIPTION_CHARACTERS = 4000;
const METHOD_NOT_FOUND = -32601;

/** Reads all of a server's tools, in an MCP session of its own. */
export async function listTools(server: HttpServer, options: ConnectionOptions): Promise<Listing> {
  const http = new Http(server, options);
  const listOnce = async (overall: AbortSignal) => {
    const timed: Timed = (work) =>
      within(server.timeout_seconds * 1000, overall, (signal) =>
        work(signal).catch((error) => Promise.reject(signal.aborted ? signal.reason : error)),
      );
    const linkOptions = { http, limitBytes: LISTING_BYTES };
    const link = await timed((signal) => connect(linkOptions, signal, styleOf(server)));
    return readList(link, timed).finally(() => link.close());
  };
  try {
    return await within(LISTING_MS, undefined, (overall) =>
      listOnce(overall).catch((error) =>
        error instanceof Stale ? listOnce(overall) : Promise.reject(error),
      ),
    );
  } catch (error) {
    if (error instanceof TooLarge) {
      const limits = `${LIMITS.toolsPerTenant} tools or ${LISTING_BYTES / 1024 / 1024} MB`;
      throw new BatonError("too_large", `Server "${server.name}" lists more than ${limits}`);
    }
    const cause = clipEnd(http.redact(causeOf(error)), CAUSE_CHARACTERS);
    throw new BatonError("server_unavailable", `Server "${server.name}" is unavailable: ${cause}`);
  }
}

/** Runs one step under the server's timeout. */
type Timed = <Result>(work: (signal: AbortSignal) => Promise<Result>) => Promise<Result>;

async function readList(link: Link, timed: Timed): Promise<Listing> {
  const listing: Listing = {
    tools: [],
    skipped: [],
    warnings: [],
    description: descriptionIn(link.about),
    protocol: { style: link.style },
  };
  const seen = new Map<string, string>();
  const cursors = new Set<unknown>();
  let barren = 0;
  for await (const page of pagesOf(link, timed)) {
    const before = seen.size;
    addPage(page, listing, seen);
    barren = seen.size > before ? 0 : barren + 1;
    if (page.nextCursor === undefined || page.nextCursor === null) break;
    if (cursors.has(page.nextCursor) || barren === BARREN_PAGES) {
      listing.warnings.push("its pages of tools never end, so some tools may be missing");
      break;
    }
    cursors.add(page.nextCursor);
  }
  return listing;
}

/** Goes on for as long as it is asked to. */
async function* pagesOf(link: Link, timed: Timed): AsyncGenerator<JsonObject> {
  let params: JsonObject = {};
  for (let id = 1, size = 0; ; id++) {
    const answer = await timed((signal) =>
      link.request({ id, method: "tools/list", params }, signal),
    );
    const offersTools = objectOf(link.about.capabilities).tools !== undefined;
    if (objectOf(answer.error).code === METHOD_NOT_FOUND && !offersTools) return;
    if (answer.error) throw new Fault("error", `it did not list its tools: ${errorText(answer)}`);
    size += answer.text.length;
    if (size > LISTING_BYTES) throw new TooLarge();
    const page = objectOf(answer.result);
    yield page;
    params = { cursor: page.nextCursor ?? null };
  }
}

/** `seen` gives each name's description, so that a page sent twice is not reported tool by tool. */
function addPage({ tools, ttlMs }: JsonObject, listing: Listing, seen: Map<string, string>): void {
  if (!Array.isArray(tools)) throw new Fault("error", "its answer to tools/list has no tools");
  if (typeof ttlMs === "number" && ttlMs >= 0)
    listing.ttlMs = Math.min(ttlMs, listing.ttlMs ?? ttlMs);
  for (const listed of tools) {
    const position = listing.tools.length + listing.skipped.length + 1;
    const tool = readTool(listed, position);
    if ("reason" in tool) listing.skipped.push(tool);
    else if (!seen.has(tool.name)) {
      listing.tools.push(tool);
      seen.set(tool.name, tool.description);
    } else if (seen.get(tool.name) !== tool.description) {
      listing.skipped.push({ tool: tool.name, reason: "an earlier tool has the same name" });
    }
    if (listing.tools.length + listing.skipped.length > LIMITS.toolsPerTenant) throw new TooLarge();
  }
}

function descriptionIn({ serverInfo, instructions, _meta }: JsonObject): string {
  const info = objectOf(serverInfo ?? objectOf(_meta)["io.modelcontextprotocol/serverInfo"]);
  const texts = [info.description, instructions].filter((text) => typeof text === "string");
  const title = typeof info.title === "string" ? info.title : "";
  return clipEnd(texts.join("\n").trim() || title, DESCRIPTION_CHARACTERS);
}

export const TOOL_CHARACTERS = 256 * 1024;
const NAME_CHARACTERS = 256;

/** Keeps what Baton uses of a listed tool, so that a fault in any other field costs nothing. */
function readTool(listed: Json, position: number): ToolDefinition | SkippedTool {
  const { name, title, description, inputSchema, outputSchema, annotations } = objectOf(listed);
  if (typeof name !== "string" || !name) return { tool: `#${position}`, reason: "it has no name" };
  const skip = (reason: string) => ({ tool: clipEnd(name, NAME_CHARACTERS), reason });
  if (name.length > NAME_CHARACTERS) return skip(`its name is over ${NAME_CHARACTERS} characters`);
  const schema = inputSchema ?? { type: "object" };
  if (!isObject(schema)) return skip("its inputSchema is not an object");
  const { readOnlyHint, idempotentHint, destructiveHint } = objectOf(annotations);
  const tool = {
    name,
    description: [description, title].find((text) => typeof text === "string") ?? "",
    inputSchema: schema,
    ...(isObject(outputSchema) && { outputSchema }),
    repeatable: readOnlyHint === true || idempotentHint === true,
    readOnly: readOnlyHint === true,
    // MCP gives this hint a meaning only for a tool that is not read-only.
    destructive: destructiveHint === true && readOnlyHint !== true,
  };
  const excess = excessOf(tool);
  return excess ? skip(excess) : tool;
}

function excessOf(tool: ToolDefinition): string | undefined {
  const tooDeep = `it nests deeper than ${LIMITS.jsonDepth} levels`;
  try {
    const text = JSON.stringify(tool);
    if (text.length > TOOL_CHARACTERS)
      return `its definition is over ${TOOL_CHARACTERS} characters`;
    return nestsDeeperThan(text, LIMITS.jsonDepth) ? tooDeep : undefined;
  } catch {
    return tooDeep;
  }
}
