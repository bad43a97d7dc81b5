import { unescape as percentDecode } from "node:querystring";
import type { MiddlewareHandler } from "hono";
import { BatonError } from "../api/errors.ts";
import type { AppEnv, Caller } from "./context.ts";

const OPERATOR_PATHS = /^\/v1\/(?:tenants|shared)(?:\/|$)/;
const RUN_PATHS =
  /^\/(?:mcp|v1\/(?:sessions|runs|replays|tools|models|chat|me|users\/[^/]+\/(?:tokens|credentials)))(?:\/|$)/;
/** Whole paths, so that a new route of a session is closed to tokens until it is named here. */
const TOKEN_PATHS =
  /^\/v1\/sessions\/([^/]+)\/(?:events|variables|files(?:\/[^/]+)?|runs(?:\/[^/]+(?:\/(?:resume|cancel|callbacks))?)?)$/;

/** Beside those. Whose a session is, is checked by `callersSession`. */
const USER_PATHS = /^\/v1\/sessions(?:\/[^/]+)?$/;

/** Whose they are, is checked by their routes. */
const NOTE_PATHS = /^\/v1\/users\/[^/]+\/notes(?:\/[^/]+)?$/;

/** These show calls' whole results, so they are closed to a token for one session. */
const CHAT_PATHS =
  /^\/v1\/(?:agents\/[^/]+\/chat(?:\/[^/]+\/stream)?|sessions\/[^/]+\/(?:messages|stop))$/;

/** A path that is not named here needs a key that may configure. */
export const authorize: MiddlewareHandler<AppEnv> = async (context, next) => {
  const refusal = refuse(context.var.caller, context.req.path);
  if (refusal) throw new BatonError("forbidden", refusal);
  await next();
};

export function refuse(caller: Caller, path: string): string | false {
  if (OPERATOR_PATHS.test(path)) return caller.role !== "operator" && "This needs the admin key.";
  switch (caller.role) {
    case "operator":
      return "The admin key serves /v1/tenants and /v1/shared only. Use a tenant's key, which POST /v1/tenants gives.";
    case "configure":
      return false;
    case "run":
      return (
        !RUN_PATHS.test(path) &&
        !CHAT_PATHS.test(path) &&
        'This key may only run agents. Use one whose role is "configure".'
      );
    case "user":
      return (
        !TOKEN_PATHS.test(path) &&
        !USER_PATHS.test(path) &&
        !CHAT_PATHS.test(path) &&
        !NOTE_PATHS.test(path) &&
        "This token is good only for starting, listing, reading and deleting its user's sessions. Anything else needs a key."
      );
    case "session":
      return (
        percentDecode(TOKEN_PATHS.exec(path)?.[1] ?? "") !== caller.session &&
        `This token is good only for the runs, events, variables and files of the session "${caller.session}". Anything else needs a key.`
      );
  }
}
