import type { Agent } from "../../api/agents.ts";
import { hashJson } from "../../api/hash.ts";
import { liveAgent } from "../config/config-entries.ts";
import type { ConfigStore } from "../config/config-store.ts";
import { usableVersion } from "../config/versions.ts";
import { PINNED } from "../runs/run-entry.ts";
import type { RunIndex } from "../runs/run-index.ts";
import type { AdmissionRequest } from "./admission.ts";

export interface ChosenVersion {
  agent: Agent;
  shared: boolean;
  version: number;
  /** See `RunEntry.draw`. */
  draw?: string;
}

/**
 * The version that a run gets. A session is drawn for a side at its first run of the agent, and the
 * index of runs remembers that, in the admission's own transaction. A worker or a replay gets the live
 * version: its runs are not indexed, so nothing would be learnt from giving it the candidate.
 */
export function chooseVersion(
  store: ConfigStore,
  index: RunIndex,
  { agent: name, agentVersion: asked, session, child, replay }: AdmissionRequest,
): ChosenVersion {
  const { value: stored, shared } = store.get("agent", name);
  if (asked !== undefined) {
    return { agent: usableVersion(store, name, asked), shared, version: asked, draw: PINNED };
  }
  const live = { agent: liveAgent(stored), shared, version: stored.version };
  const { candidate } = stored;
  if (!candidate || child || replay) return live;

  const earlier = index.unpinnedRun(session, name);
  const [trial, share] = earlier
    ? (earlier.draw?.split(" ") ?? [])
    : [candidate.trial, candidate.share];
  if (trial !== candidate.trial) return live;
  const drawn = earlier
    ? earlier.agent_version === candidate.version
    : Number.parseInt(hashJson([trial, session], 8), 16) / 2 ** 32 < candidate.share;
  const { agent, version } = drawn ? candidate : live;
  return { agent, shared, version, draw: `${trial} ${share} ${live.version}` };
}
