import { useEffect, useRef, useState } from "preact/hooks";
import { type Baton, BatonError, type ListedRun, type Replay } from "../../client/index.ts";
import { clipEnd, textOf } from "../../src/api/text.ts";
import { useAccess } from "../access.ts";
import { count } from "../format.ts";
import { Problem } from "../parts/states.tsx";
import { useAction } from "../requests.ts";
import { runLink } from "../route.ts";

const RUNS = 10;
const ANSWER_CHARACTERS = 300;

const VERDICTS: Record<NonNullable<Replay["verdict"]>, [text: string, status: string]> = {
  same: ["Same", "completed"],
  other_answer: ["Same changes, another answer", "waiting"],
  different: ["Acts differently", "failed"],
  inconclusive: ["Inconclusive", ""],
};

type Result = { past: ListedRun } & ({ replay: Replay } | { refusal: string });

type Progress = { total: number; results: Result[] };

/** Replays cost tokens, so their results outlive a visit to one of their runs. */
const latest = new WeakMap<Baton, { of: string; progress: Progress }>();

/** Runs a version against the agent's latest runs, one after another, until the page is left. */
export function Replays({ agent, version }: { agent: string; version: number }) {
  const { baton } = useAccess();
  const { busy, error, run } = useAction();
  const of = `${agent}/${version}`;
  const kept = latest.get(baton);
  const [progress, show] = useState(kept?.of === of ? kept.progress : null);
  function setProgress(progress: Progress) {
    latest.set(baton, { of, progress });
    show(progress);
  }
  const wanted = useRef(false);
  const stop = () => {
    wanted.current = false;
  };
  useEffect(() => stop, []);

  async function replay(past: ListedRun): Promise<Result> {
    try {
      const request = { session: past.session, run: past.id, agent_version: version };
      return { past, replay: await baton.replays.start(request) };
    } catch (error) {
      const isAboutThisRun = error instanceof BatonError && [404, 409].includes(error.status);
      if (isAboutThisRun) return { past, refusal: error.message };
      throw error;
    }
  }

  async function replayAll() {
    wanted.current = true;
    const { data } = await baton.searchRuns({
      agent,
      status: ["completed", "failed"],
      limit: RUNS,
    });
    let results: Result[] = [];
    setProgress({ total: data.length, results });
    for (const past of data) {
      if (!wanted.current) return;
      results = [...results, await replay(past)];
      setProgress({ total: data.length, results });
    }
  }

  return (
    <section class="outcome" aria-label="Replay">
      <div class="toolbar">
        <p class="muted">
          A replay gives version {version} the last {RUNS} tasks and their recorded results. It
          calls no tool, but its model's tokens count.
        </p>
        <button type="button" onClick={busy ? stop : () => run(replayAll)}>
          {busy ? "Stop after this run" : "Replay recent runs"}
        </button>
      </div>
      <Problem error={error} />
      <p role="status">
        {progress?.total === 0 && "This agent has no finished run to replay."}
        {!!progress?.total && `${progress.results.length} of ${count(progress.total, "run")} done.`}
      </p>
      {!!progress?.results.length && (
        <ul class="card rows">
          {progress.results.map((result) => (
            <Row key={result.past.id} {...result} />
          ))}
        </ul>
      )}
    </section>
  );
}

function differenceOf({ verdict, first_difference, original, candidate }: Replay) {
  if (verdict !== "other_answer") return [first_difference?.message];
  const answerOf = ({ output }: Replay["original"]) => clipEnd(textOf(output), ANSWER_CHARACTERS);
  return [`Was: ${answerOf(original)}`, `Now: ${answerOf(candidate)}`];
}

function Row(result: Result) {
  const { past } = result;
  const replay = "replay" in result ? result.replay : undefined;
  const [text, status] = replay ? VERDICTS[replay.verdict ?? "inconclusive"] : ["Not replayed", ""];
  const notes = "refusal" in result ? [result.refusal] : differenceOf(result.replay);
  return (
    <li>
      <div class="toolbar">
        <p class="clamped">{past.input}</p>
        <span class={`status ${status}`}>{text}</span>
        <a href={runLink(past.session, past.id)}>Past run</a>
        {replay && <a href={runLink(replay.id, replay.candidate.id)}>Replay</a>}
      </div>
      {[...notes, ...(replay?.warnings ?? [])].filter(Boolean).map((note) => (
        <small>{note}</small>
      ))}
    </li>
  );
}
