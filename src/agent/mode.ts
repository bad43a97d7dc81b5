import type { Loading, ToolAgent } from "../api/agents.ts";

/** What an agent's `calling`, `loading` and `examples` mean to its loop. Only prompts read them too. */
export interface Mode {
  calling: ToolAgent["calling"];
  /** What a task comes with: the signatures that fit it, an index of servers, or every signature. */
  opensWith: "offer" | "index" | "everything";
  /** What `load_server` shows of a server's tools. */
  serverShows: "best signatures" | "names" | "all signatures";
  /** The prompt has the worked examples of loading, which an offer makes needless. */
  examples: boolean;
}

const LOADING: Record<Loading, Pick<Mode, "opensWith" | "serverShows">> = {
  search: { opensWith: "offer", serverShows: "best signatures" },
  tools: { opensWith: "index", serverShows: "names" },
  servers: { opensWith: "index", serverShows: "all signatures" },
  eager: { opensWith: "everything", serverShows: "all signatures" },
};

export function modeOf({ calling, loading, examples }: ToolAgent): Mode {
  return { calling, ...LOADING[loading], examples: Boolean(examples) && loading !== "search" };
}
