import path from "node:path";
import { z } from "zod";
import { LIMITS } from "../../src/api/limits.ts";
import { faultOf, issuesWorthTelling } from "../../src/api/schema-faults.ts";
import { CliError, reasonOf } from "../errors.ts";
import { readJsonc } from "../jsonc.ts";
import { expand, expandPath, type Scope } from "../mcp/variables.ts";
import { readText } from "../text-file.ts";
import { ConfigFile } from "./schema.ts";

const FAULTS_NAMED = 10;

/** Reads a baton.jsonc, with its variables filled in and every default settled. */
export function readConfig(file: string, env: Scope["env"] = process.env): ConfigFile {
  const scope = { workspace: path.dirname(path.resolve(file)), env };
  const faults: string[] = [];
  const fill = (value: unknown, place: string[]): unknown => {
    const isDocument = place.length === 3 && place[0] === "servers" && place[2] === "openapi";
    // A model reads a document's descriptions, so only its URL or path takes variables.
    if (isDocument && (typeof value !== "string" || /\n|^\s*\{/.test(value))) return value;
    if (typeof value !== "object" || value === null) {
      try {
        if (isCodeFile(place, value)) return readText(expandPath(value, scope));
        if (isDocument) return urlOrContent(String(value), scope);
        return typeof value === "string" && takesVariables(place) ? expand(value, scope) : value;
      } catch (error) {
        return void faults.push(`${z.core.toDotPath(place)}: ${reasonOf(error)}`);
      }
    }
    if (Array.isArray(value)) return value.map((item, at) => fill(item, [...place, String(at)]));
    const entries = Object.entries(value);
    return Object.fromEntries(entries.map(([key, item]) => [key, fill(item, [...place, key])]));
  };
  const parsed = ConfigFile.safeParse(fill(readJsonc(file), []), { reportInput: true });
  if (faults.length === 0 && parsed.success) return parsed.data;
  if (faults.length === 0) {
    faults.push(...issuesWorthTelling(parsed.error?.issues ?? [], FAULTS_NAMED).map(describe));
  }
  throw new CliError(
    faults
      .slice(0, FAULTS_NAMED)
      .map((fault) => `${file}: ${fault}`)
      .join("\n"),
  );
}

function isCodeFile([section, , field]: string[], value: unknown): value is string {
  return section === "skills" && field === "code" && /^.*\.py$/.test(String(value));
}

/** An OpenAPI document's URL, or the text of the file that a path names. */
function urlOrContent(given: string, scope: Scope): string {
  const expanded = expand(given, scope);
  if (/^https?:\/\//i.test(expanded)) return expanded;
  const text = readText(expandPath(given, scope));
  if (Buffer.byteLength(JSON.stringify(text)) < LIMITS.requestBytes) return text;
  throw new CliError(
    `${given} does not fit in a request of ${LIMITS.requestBytes / 2 ** 20} MB; give a URL that serves it, and Baton will fetch it`,
  );
}

/** What a model reads is left as it is written, so that no secret can reach a prompt. */
function takesVariables([section, , field = ""]: string[]): boolean {
  const isRead = ["agents", "skills", "examples"].includes(section ?? "");
  return !isRead && !["description", "input", "context", "output_schema"].includes(field);
}

function describe(issue: z.core.$ZodIssue): string {
  const fault = isOfMcpJson(issue)
    ? "a server that is started by a command goes in mcp.json, which baton dev reads"
    : faultOf(issue);
  return [z.core.toDotPath(issue.path), fault].filter(Boolean).join(": ");
}

function isOfMcpJson(issue: z.core.$ZodIssue): boolean {
  return (
    issue.code === "unrecognized_keys" &&
    (issue.keys.includes("command") || issue.keys.includes("mcpServers"))
  );
}
