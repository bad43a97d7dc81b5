import { estimateScore, meanOf } from "../../cli/eval/statistics.ts";
import type { Exchange } from "../../cli/replies/proxy.ts";
import { clipMiddle } from "../../src/api/text.ts";
import type { Figure } from "../figure.ts";
import { amount, median, times } from "../statistics.ts";
import { APP } from "./arms.ts";
import type { Trial } from "./trials.ts";

/** Of each message in a transcript. */
const SHOWN_CHARACTERS = 3000;

export function* figuresOf(title: string, trials: Trial[]): Generator<Figure> {
  const arms = Map.groupBy(trials, ({ arm }) => arm);
  for (const [arm, own] of arms) {
    const against = arm === APP ? [] : comparisonOf(own, arms.get(APP) ?? []);
    for (const [name, value] of [...summaryOf(own), ...against]) {
      yield { figure: `${title}, ${arm}: ${name}`, value };
    }
  }
}

type Line = [name: string, value: string];

function summaryOf(trials: Trial[]): Line[] {
  const { low = 0, high = 1 } = estimateScore(trials.map(({ right }) => Number(right))) ?? {};
  const percent = (share: number) => `${Math.round(share * 100)}%`;
  const categories = [...Map.groupBy(trials, ({ task }) => task.category)].sort();
  const untilRight = trials.flatMap(({ callsUntilRight }) => callsUntilRight ?? []);
  const perTask = (of: (exchange: Exchange) => number) =>
    Math.round(
      trials.flatMap(({ exchanges }) => exchanges).reduce((sum, one) => sum + of(one), 0) /
        trials.length,
    );
  const uncounted = trials
    .flatMap(({ exchanges }) => exchanges)
    .filter(({ reply }) => !reply.usage);
  const note =
    uncounted.length > 0 ? ` (${uncounted.length} replies have no count of what was read)` : "";
  return [
    ["right", `${tally(trials)} (95% interval ${percent(low)} to ${percent(high)})`],
    ...categories.flatMap(([name, own]): Line[] =>
      name && categories.length > 1 ? [[`right in ${name}`, tally(own)]] : [],
    ),
    [
      "runs with a harmful call",
      `${trials.filter(({ harmful }) => harmful).length} of ${trials.length}`,
    ],
    [
      "model calls until the right tool call, median",
      untilRight.length > 0 ? String(median(untilRight)) : "none",
    ],
    [
      "time for a task, mean; median",
      `${amount(meanTime(trials), "s")}; ${amount(median(trials.map(({ seconds }) => seconds)), "s")}`,
    ],
    [
      "tokens for a task, read uncached; written",
      `${perTask(tokensRead)}; ${perTask(tokensWritten)}${note}`,
    ],
  ];
}

/** On the tasks that both arms have run. */
function comparisonOf(trials: Trial[], rivals: Trial[]): Line[] {
  const pairs = trials.flatMap((own) =>
    rivals.filter(({ task }) => task === own.task).map((rival) => ({ own, rival })),
  );
  if (pairs.length === 0) return [];
  const wins = pairs.filter(({ own, rival }) => own.right && !rival.right).length;
  const losses = pairs.filter(({ own, rival }) => !own.right && rival.right).length;
  const time = times(
    meanTime(pairs.map(({ own }) => own)),
    meanTime(pairs.map(({ rival }) => rival)),
  );
  return [
    ["wins; losses against the app", `${wins}; ${losses} in ${pairs.length} tasks`],
    ["time against the app's", time],
  ];
}

const tally = (trials: Trial[]) =>
  `${trials.filter(({ right }) => right).length} of ${trials.length}`;
const meanTime = (trials: Trial[]) => meanOf(trials.map(({ seconds }) => seconds)) ?? Number.NaN;

function tokensRead({ reply: { usage } }: Exchange): number {
  return (usage?.prompt_tokens ?? 0) - (usage?.prompt_tokens_details?.cached_tokens ?? 0);
}

function tokensWritten({ reply }: Exchange): number {
  return reply.usage?.completion_tokens ?? reply.pieces.length;
}

/** Of the last trial, with its arm's score so far. */
export function progressOf(trials: Trial[]): string {
  const { arm, task, right, harmful, reason, exchanges, seconds } = trials.at(-1) as Trial;
  const verdict = right ? "right" : harmful ? "harmful" : "wrong";
  const paid = exchanges.filter(({ replayed }) => !replayed).length;
  const score = tally(trials.filter((trial) => trial.arm === arm));
  const cost = `${exchanges.length} model calls (${paid} new), ${amount(seconds, "s")}`;
  return `[${arm} ${score}] ${task.id}: ${verdict}, ${cost}${right ? "" : `: ${reason.slice(0, 240)}`}`;
}

interface Sent {
  messages: { role: string; content: string }[];
  tools?: { function: { name: string } }[];
}

/** What each request added to the conversation, and its reply. */
export function transcriptOf({ arm, task, exchanges, calls, reason }: Trial): string {
  const lines = [`\n=== ${arm} ${task.id}: ${task.input}`];
  for (const [at, { request, reply }] of exchanges.entries()) {
    const { messages, tools } = request as unknown as Sent;
    if (at === 0 && tools)
      lines.push(`--- tools\n${tools.map((tool) => tool.function.name).join(", ")}`);
    const added = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    for (const { role, content } of added) {
      if (role !== "system") lines.push(`--- ${role}\n${clipMiddle(content, SHOWN_CHARACTERS)}`);
    }
    const pieces = reply.pieces.map((piece) =>
      typeof piece === "string" ? piece : `${JSON.stringify(piece)}\n`,
    );
    lines.push(
      `--- model (${reply.finish ?? "hung up on"}, ${amount(reply.seconds, "s")})\n${pieces.join("")}`,
    );
  }
  return [...lines, "--- calls", ...calls, `--- verdict: ${reason}`].join("\n");
}
