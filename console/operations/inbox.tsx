import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ListedRun, ResumeRequest, Wait } from "../../client/index.ts";
import { visible } from "../../src/api/text.ts";
import { useAccess } from "../access.ts";
import { count, moment, whole } from "../format.ts";
import { Page } from "../parts/page.tsx";
import { Empty, LoadingNote, Problem } from "../parts/states.tsx";
import { usePolling } from "../requests.ts";
import { WaitCard } from "../session/wait.tsx";
import { RunTitle, StillIndexing } from "./runs.tsx";
import { isForPerson, keyOf, useWaiting, type Waiting, waitsIn } from "./waiting.ts";

const RUNS_AT_ONCE = 20;
const WAITS_AT_ONCE = 20;

type Answer = Omit<ResumeRequest, "id">;

export function InboxPage() {
  const waiting = useWaiting();
  const { value: page, error, reload } = waiting.runs;
  const [most, setMost] = useState(RUNS_AT_ONCE);
  const [lastAnswer, tell] = useState("");
  const runs = page?.data ?? [];
  // Notices come after the list, since above it they would move its buttons.
  return (
    <Page
      title="Inbox"
      lead="All that waits for a person, in every session. New ones join at the end."
    >
      <p id="inbox-status" class="one-line" role="status" tabIndex={-1}>
        {page && <b>{whole(waiting.count)} waiting. </b>}
        {lastAnswer}
      </p>
      {runs.slice(0, most).map((run) => (
        <WaitingRun key={keyOf(run)} run={run} waiting={waiting} tell={tell} />
      ))}
      {runs.length > most && (
        <button type="button" onClick={() => setMost(most + RUNS_AT_ONCE)}>
          Show more: {count(runs.length - most, "other run")}
        </button>
      )}
      {page && page.next !== null && (
        <p class="muted">These are the newest runs. Older ones appear as you answer.</p>
      )}
      {page?.incomplete && <StillIndexing />}
      <Problem error={error} retry={reload} />
      {!page && !error && <LoadingNote />}
      {page && waiting.count === 0 && !error && (
        <Empty title="Nothing waits for you">
          <p>Approvals, questions, forms and requests to connect an account appear here.</p>
        </Empty>
      )}
    </Page>
  );
}

function WaitingRun(props: { run: ListedRun; waiting: Waiting; tell(news: string): void }) {
  const { run, waiting, tell } = props;
  const session = useAccess().baton.session(run.session);
  // A search leaves out waits that are long, and then the session has them whole.
  const leftOut = run.waiting_for.filter(isForPerson).length < waitsIn(run);
  const fetched = usePolling(
    async () => (leftOut ? (await session.getRun(run.id)).waiting_for : null),
    [run.open_waits, run.waiting_for.map(({ id }) => id)],
  );
  const waits = waiting.open(run, (leftOut && fetched.value) || run.waiting_for);

  async function answer(wait: Wait, given: Answer) {
    await session.resume(run.id, { ...given, id: wait.id, background: true });
    waiting.noteAnswer(run, wait);
    tell(`${outcomeOf(wait, given)} in ${run.session}.`);
  }

  if (waits.length === 0 && !fetched.error) return null;
  const facts = [
    run.agent,
    run.user !== null && `for ${run.user}`,
    run.session,
    moment(run.created_at),
  ];
  return (
    <article class="waiting-run" aria-label={`Run of ${run.agent} in ${run.session}`}>
      <header>
        <RunTitle run={run} />
        <small>{facts.filter(Boolean).join(" · ")}</small>
      </header>
      {waits.slice(0, WAITS_AT_ONCE).map((wait) => (
        <Item key={wait.id}>
          <WaitCard wait={wait} answer={(given) => answer(wait, given)} />
        </Item>
      ))}
      {waits.length > WAITS_AT_ONCE && (
        <p class="muted">And {whole(waits.length - WAITS_AT_ONCE)} more, as you answer these.</p>
      )}
      <Problem error={fetched.error} retry={fetched.reload} />
    </article>
  );
}

function outcomeOf(wait: Wait, { approve }: Answer): string {
  if (wait.kind !== "approval")
    return approve === false ? "Declined a request" : "Answered a question";
  return `${approve ? "Approved" : "Denied"} ${visible(`${wait.server}/${wait.tool}`)}`;
}

/** When it goes, its focus passes to the item in its place: not to a button, which a held key would press. */
function Item({ children }: { children: ComponentChildren }) {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const item = ref.current as HTMLElement;
    const items = () => [...document.querySelectorAll<HTMLElement>(".inbox-item")];
    return () => {
      if (!item.contains(document.activeElement)) return;
      const position = items().indexOf(item);
      queueMicrotask(() => {
        const next = items()[position] ?? items().at(-1) ?? document.getElementById("inbox-status");
        next?.focus();
      });
    };
  }, []);
  return (
    <div ref={ref} class="inbox-item" tabIndex={-1}>
      {children}
    </div>
  );
}
