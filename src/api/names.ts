import * as z from "zod";

export { isReplaySession, REPLAY_PREFIX, TEMPORARY_PREFIX } from "./temporary-sessions.ts";

/** The name of a tenant, endpoint, agent, hook or session. */
export const Name = z
  .string()
  .regex(/^[A-Za-z0-9_.:-]{1,128}$/, "use 1 to 128 of the characters A-Z a-z 0-9 _ . : -");

export const ServerName = z
  .string()
  .regex(/^[^/\p{Cc}\p{Cs}]{1,128}$/u, "use 1 to 128 printable characters other than /");

/** An end user, as the tenant's app knows them. A URL's path could not name one who is only dots. */
export const UserId = z
  .string()
  .regex(
    /^(?!\.{1,2}$)[^/\p{Cc}\p{Cs}]{1,256}$/u,
    "use 1 to 256 printable characters other than /",
  );

export const HttpUrl = z
  .url({ protocol: /^https?$/, error: "give a full http:// or https:// URL" })
  .max(2048);
