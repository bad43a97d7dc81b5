import { BatonError } from "../../api/errors.ts";
import type { Trajectory, TrajectoryCall, TrajectoryMessage } from "../../api/trajectories.ts";
import { knownReadOnly } from "../effects/servers.ts";
import { callBegunBy, valueIn } from "../journal/keys.ts";
import type { RunView } from "../journal/run-record.ts";
import type { SessionStore } from "../journal/session-store.ts";
import { childOf, type SessionServices } from "../session-services.ts";
import { transcriptOf } from "./transcript.ts";

/** It has to fit in one message between objects, and in the router's memory several times. */
const CALL_CHARACTERS = 8_000_000;

/** A run that has ended, as lines to learn from. A run whose policy wrote nothing has none. */
export async function trajectoriesOf(
  store: SessionStore,
  id: string,
  services: SessionServices,
): Promise<Trajectory[]> {
  const { record } = store.ended(id);
  const { session, agent, user, input, created_at, reward, output } = store.view(store.row(id));
  const calls = await callsOf(record, services);
  return conversationsOf(store, id).map((conversation, at) => ({
    ...{ run: id, part: at > 0 ? at + 1 : undefined, session, agent, user, input },
    now: record.settings.now ?? created_at,
    score: reward?.score ?? null,
    reward: reward?.value ?? null,
    calls: at === 0 ? calls : [],
    cells: at === 0 ? cellsOf(record) : [],
    answer: output,
    ...conversation,
  }));
}

/**
 * A run's score vouches for neither worked examples, nor earlier runs' replies, nor those of a model
 * that got stuck and was replaced. They stay as context.
 */
function conversationsOf(store: SessionStore, id: string) {
  const { record } = store.ended(id);
  const escalation = record.entries.findIndex(({ type }) => type === "run.escalated");
  const before = record.entries.slice(0, Math.max(0, escalation));
  let stuck = before.filter(({ type }) => type === "model.replied").length;
  return transcriptOf(record).data.flatMap(({ messages, replies, tools }) => {
    const taught = new Set(replies.slice(stuck));
    stuck = Math.max(0, stuck - replies.length);
    const weighted = messages.map(
      (message, at): TrajectoryMessage =>
        message.role === "assistant" && !taught.has(at) ? { ...message, weight: 0 } : message,
    );
    return taught.size > 0 ? { messages: weighted, tools } : [];
  });
}

/** Skills that are called as native tools run side by side, so a cell's ends are paired by key. */
function cellsOf({ entries }: RunView): string[] {
  const codes = new Map<string | undefined, string>();
  return entries.flatMap((entry) => {
    const place = entry.key?.replace(/ cell(?: finished)?$/, "");
    if (entry.type === "cell.started") codes.set(place, entry.event.code);
    return entry.type === "cell.finished" && !entry.event.failed ? (codes.get(place) ?? []) : [];
  });
}

/** Every call that a run and its workers sent, whole. */
export async function callsOf(record: RunView, services: SessionServices) {
  const calls: TrajectoryCall[] = [];
  let characters = 0;
  const add = (call: TrajectoryCall) => {
    calls.push(call);
    characters += JSON.stringify(call).length;
    if (characters <= CALL_CHARACTERS) return;
    const message = `The run's calls hold over ${CALL_CHARACTERS} characters. Export its session instead.`;
    throw new BatonError("too_large", message);
  };
  for (const entry of [...record.entries]) {
    if (entry.type === "child.started") {
      (await childOf(services, record.id, entry.event.child).childCalls()).forEach(add);
    }
    const key = callBegunBy(entry);
    if (!key || entry.type !== "tool.called") continue;
    const { tool, arguments: values } = entry.detail;
    const end = record.find(key)?.detail ?? { error: "No result came." };
    add({
      ...{ server: tool.server, tool: tool.name, arguments: values },
      read_only: knownReadOnly(tool),
      ...("error" in end ? { error: end.error } : { result: valueIn(end) }),
    });
  }
  return calls;
}
