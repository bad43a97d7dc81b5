import { createContext } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import type { ListedRun, RunPage, Wait } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { type Polling, usePolling } from "../requests.ts";

/** A wait of the kind `reply` is for a program that plays the model. */
const FOR_PEOPLE: Wait["kind"][] = ["approval", "question", "elicitation", "authorization"];
const MOST_RUNS = 500;
/** How long the server's index may take to hear of an answer. */
const SETTLE_MS = 1000;

/** All that waits for a person. The navigation's count and the inbox share it. */
export interface Waiting {
  /** In the order in which they were first seen, so that none is pushed down by a newcomer. */
  runs: Polling<RunPage>;
  count: number;
  /** Those of these waits that a person has still to answer. */
  open(run: ListedRun, waits: Wait[]): Wait[];
  noteAnswer(run: ListedRun, wait: Wait): void;
}

export const isForPerson = ({ kind }: Wait): boolean => FOR_PEOPLE.includes(kind);

export const keyOf = ({ session, id }: ListedRun): string => `${session}/${id}`;

/** Even those that the search has left out for their length. */
export const waitsIn = ({ open_waits = {} }: ListedRun): number =>
  FOR_PEOPLE.reduce((sum, kind) => sum + (open_waits[kind] ?? 0), 0);

export const WaitingContext = createContext<Waiting | null>(null);

export const useWaiting = (): Waiting => useContext(WaitingContext) as Waiting;

export function useWatchedWaits(everyMs: number): Waiting {
  const { baton } = useAccess();
  const seen = useRef(new Set<string>());
  const [answered, setAnswered] = useState(new Set<string>());
  const runs = usePolling(
    async () => {
      const page = await baton.searchRuns({ waiting_for: FOR_PEOPLE, limit: MOST_RUNS });
      const found = new Map(page.data.toReversed().map((run) => [keyOf(run), run]));
      seen.current = new Set([...seen.current, ...found.keys()].filter((key) => found.has(key)));
      return { ...page, data: [...seen.current].map((key) => found.get(key) as ListedRun) };
    },
    [],
    everyMs,
  );
  // A session that was deleted and begun again may use the same ids.
  const idOf = (run: ListedRun, wait: Wait) => `${keyOf(run)}/${run.created_at}/${wait.id}`;
  const count = (runs.value?.data ?? []).reduce(
    (sum, run) =>
      sum + waitsIn(run) - run.waiting_for.filter((wait) => answered.has(idOf(run, wait))).length,
    0,
  );
  return {
    runs,
    count,
    open: (run, waits) =>
      waits.filter((wait) => isForPerson(wait) && !answered.has(idOf(run, wait))),
    noteAnswer(run, wait) {
      setAnswered((before) => new Set(before).add(idOf(run, wait)));
      setTimeout(runs.reload, SETTLE_MS);
    },
  };
}
