import type { AgentSettings } from "./baton.ts";

/** The rival, which is no agent of Baton's. */
export const APP = "app";

/** Baton's arms, by what they change in the default agent. All but the first are the ablation. */
export const AGENTS: Record<string, AgentSettings> = {
  baton: {},
  "servers-json": { loading: "servers", calling: "json" },
  "tools-json": { loading: "tools", calling: "json" },
  "servers-code": { loading: "servers", calling: "code" },
  "tools-code": { loading: "tools", calling: "code" },
};

/** For one task, in every arm. */
export const MODEL_CALLS = 8;
/** For one reply, in every arm. */
export const REPLY_TOKENS = 1024;
