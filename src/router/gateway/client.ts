import { randomBytes } from "node:crypto";
import * as z from "zod";
import { BatonError } from "../../api/errors.ts";
import { TEMPORARY_PREFIX } from "../../api/names.ts";
import type { AppContext } from "../context.ts";
import { RunHandle } from "../run-handle.ts";
import { validate } from "../validation.ts";

// The gateway stores nothing of its own: what it must remember is in the names that it hands out.
// They reach only its own sessions, so a model cannot read any other of the tenant's.

const PREFIX = `${TEMPORARY_PREFIX}mcp-`;
const SESSION_ID = /^([0-9a-f]{24})(\.form)?(\.url)?$/;

export const Workspace = z
  .string()
  .regex(/^[0-9a-f]{24}$/, "give the workspace that an earlier result named, or leave it out");

export const Ticket = z
  .string()
  .regex(/^[0-9a-f]{24}(?:-[0-9a-f]{12})?\/run_[0-9a-f]{32}$/, "give a ticket from a result");

/** The kinds of question that a client can put to its user. */
export interface Asks {
  form: boolean;
  url: boolean;
}

const Capabilities = z.object({
  elicitation: z.object({ form: z.unknown().optional(), url: z.unknown().optional() }),
});

/** An `elicitation` that names no mode means forms. */
export function asksOf(capabilities: unknown): Asks {
  const modes = Capabilities.safeParse(capabilities).data?.elicitation;
  return { form: Boolean(modes && (modes.form || !modes.url)), url: Boolean(modes?.url) };
}

export function newWorkspace(): string {
  return randomBytes(12).toString("hex");
}

export function newSessionId({ form, url }: Asks): string {
  return `${newWorkspace()}${form ? ".form" : ""}${url ? ".url" : ""}`;
}

/** What a client of the 2025 revisions said in its handshake, if it made one. */
export function readSessionId(context: AppContext): { workspace: string; asks: Asks } | undefined {
  const id = context.req.header("mcp-session-id");
  if (id === undefined) return undefined;
  const [, workspace, form, url] = SESSION_ID.exec(id) ?? [];
  if (!workspace) throw new BatonError("not_found", "There is no such MCP session. Connect again.");
  return { workspace, asks: { form: Boolean(form), url: Boolean(url) } };
}

export function ticketOf({ session, id }: RunHandle): string {
  return `${session.slice(PREFIX.length)}/${id}`;
}

export function redeem(context: AppContext, ticket: string): RunHandle {
  const [session, id = ""] = validate(Ticket, ticket, "The ticket").split("/");
  return new RunHandle(context, PREFIX + session, id);
}
