import { GATEWAY_AGENT } from "../../api/agents.ts";
import type { RunFigures, RunSummary, SummaryQuery } from "../../api/run-summary.ts";
import { SUMMARY_LIMITS } from "../../api/run-summary.ts";
import { startOfDay, type UtcOffset, utcOffsetIn } from "../../api/time-zones.ts";
import type { RunFacts, RunIndex } from "./run-index.ts";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
/** Every zone's offset, and every change of it, is on a quarter of an hour. */
const QUARTER = HOUR / 4;

/** Adds up the runs that a query picks, newest first, until a limit is reached. */
export async function summarize(
  index: RunIndex,
  { by, timezone, since, until, ...filters }: SummaryQuery,
  limits: { runs: number; rows: number } = SUMMARY_LIMITS,
): Promise<RunSummary> {
  const offset = utcOffsetIn(timezone);
  const timeOf = (text: string, days: number) =>
    text.includes("T") ? Date.parse(text) : startOfDay(Date.parse(text) + days * DAY, offset);
  const period = {
    since: since === undefined ? undefined : timeOf(since, 0),
    until: until === undefined ? undefined : timeOf(until, 1),
  };
  const keyOf = keyFor(by, offset);
  const total = new Tally();
  const rows = new Map<string, Tally>();
  const coverage = await index.scan({ ...filters, ...period }, limits.runs, (run) => {
    const key = keyOf(run);
    if (!rows.has(key) && rows.size === limits.rows) return false;
    const row = rows.get(key) ?? new Tally();
    rows.set(key, row);
    row.add(run);
    total.add(run);
    return true;
  });
  const order = new Intl.Collator("en", { numeric: true }).compare;
  const data = [...rows].sort(([a], [b]) => order(a, b));
  return {
    data: data.map(([key, row]) => ({ key, ...row.figures() })),
    total: total.figures(),
    ...coverage,
  };
}

function keyFor(by: SummaryQuery["by"], offset: UtcOffset): (run: RunFacts) => string {
  if (by === "agent") return (run) => run.agent;
  if (by === "version") return (run) => String(run.agent_version ?? "none");
  // Looking up an offset is slow, and runs come in order of time.
  let last = { quarter: Number.NaN, key: "" };
  return ({ created }) => {
    const quarter = created - (created % QUARTER);
    if (quarter === last.quarter) return last.key;
    const local = quarter + offset(quarter) * 1000;
    const key =
      by === "day"
        ? new Date(local).toISOString().slice(0, 10)
        : new Date(quarter - (local % HOUR)).toISOString();
    last = { quarter, key };
    return key;
  };
}

class Tally {
  readonly #counts = {
    ...{ runs: 0, completed: 0, failed: 0, cancelled: 0, escalated: 0, completed_alone: 0 },
    ...{ graded: 0, unpriced: 0, tokens: 0 },
  };
  readonly #durations: number[] = [];
  #endedByAgents = 0;
  #scores = 0;
  #cost = 0;

  add({ agent, status, escalated, score, cost, unpriced, tokens, duration_ms }: RunFacts): void {
    const counts = this.#counts;
    counts.runs++;
    if (status === "completed" || status === "failed" || status === "cancelled") counts[status]++;
    // No model of the tenant's has a part in a cell of the gateway.
    if (agent !== GATEWAY_AGENT && (status === "completed" || status === "failed")) {
      this.#endedByAgents++;
      if (status === "completed" && !escalated) counts.completed_alone++;
    }
    if (score !== null) counts.graded++;
    counts.escalated += escalated;
    counts.unpriced += unpriced;
    counts.tokens += tokens;
    this.#scores += score ?? 0;
    this.#cost += cost;
    if (duration_ms !== null && status !== "cancelled") this.#durations.push(duration_ms);
  }

  figures(): RunFigures {
    const counts = this.#counts;
    const times = Float64Array.from(this.#durations).sort();
    const rank = (share: number) => times[Math.ceil(share * times.length) - 1] as number;
    const mean = Math.round(times.reduce((sum, time) => sum + time, 0) / times.length);
    return {
      ...counts,
      share_alone: this.#endedByAgents > 0 ? counts.completed_alone / this.#endedByAgents : null,
      score: counts.graded > 0 ? this.#scores / counts.graded : null,
      cost: this.#cost === 0 && counts.unpriced > 0 ? null : this.#cost,
      duration_ms: times.length > 0 ? { mean, median: rank(0.5), p95: rank(0.95) } : null,
    };
  }
}
