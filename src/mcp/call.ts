import type { OpenServer } from "../api/tool-source.ts";

/** All that is needed to reach a server. Its `protocol` is the transport and revision, to spare a probe. */
export type ServerAccess = OpenServer<{ url: string; headers: Record<string, string> }>;
