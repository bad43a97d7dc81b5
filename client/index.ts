export { Numeral } from "../src/api/exact-json.ts";
export { Baton } from "./baton.ts";
export type { Collection, Configuration, Search } from "./configuration.ts";
export { BatonError } from "./errors.ts";
export { all } from "./pages.ts";
export type { FollowOptions, History, RunOptions, Session, WaitOptions } from "./session.ts";
export type { BatonOptions } from "./transport.ts";
export type * from "./types.ts";
export type { EndUser, Limits } from "./users.ts";
