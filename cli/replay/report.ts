import type { Replay } from "../../client/index.ts";
import type { ReplayedCall } from "../../src/api/replays.ts";
import { textOf } from "../../src/api/text.ts";
import { totalTokens } from "../../src/api/usage.ts";
import { dollars, NO_PRICE, oneLine } from "../format.ts";
import { count, indent, table } from "../terminal.ts";

const SHOWN = { characters: 200, changes: 5 };

const LABELS = {
  same: "same",
  other_answer: "same changes, other answer",
  different: "different",
  inconclusive: "inconclusive",
  skipped: "skipped",
} as const;

export type Result = Replay | { verdict: "skipped"; session: string; run: string; reason: string };

type Side = Replay["original"];

interface Spent {
  tokens: number;
  cost: number;
  seconds: number;
}

export interface Totals {
  runs: number;
  verdicts: Record<keyof typeof LABELS, number>;
  /** The runs that the candidate played to their end. Only those can be compared in what they took. */
  finished: { runs: number; original: Spent; candidate: Spent };
  /** By the candidate, on all runs. */
  spent: Spent;
}

function spentBy(sides: Side[]): Spent {
  const sum = (amount: (side: Side) => number) => sides.reduce((all, one) => all + amount(one), 0);
  return {
    tokens: sum(({ usage }) => totalTokens(usage)),
    cost: sum(({ usage }) => usage.cost),
    seconds: sum(({ seconds }) => Math.round(1000 * (seconds ?? 0))) / 1000,
  };
}

export function totalsOf(results: Result[]): Totals {
  const verdicts = { same: 0, other_answer: 0, different: 0, inconclusive: 0, skipped: 0 };
  for (const { verdict } of results) verdicts[verdict ?? "inconclusive"]++;
  const replays = results.filter((result) => "candidate" in result);
  const finished = replays.filter(
    ({ verdict, candidate }) =>
      verdict !== "inconclusive" && candidate.error?.code !== "not_recorded",
  );
  return {
    runs: results.length,
    verdicts,
    finished: {
      runs: finished.length,
      original: spentBy(finished.map(({ original }) => original)),
      candidate: spentBy(finished.map(({ candidate }) => candidate)),
    },
    spent: spentBy(replays.map(({ candidate }) => candidate)),
  };
}

const brief = (text: string) => oneLine(text, SHOWN.characters);
const callText = ({ server, tool, arguments: values }: ReplayedCall) =>
  `${server}/${tool} ${brief(JSON.stringify(values))}`;
const cells = ({ tokens, cost, seconds }: Spent) => [
  count(tokens, "token"),
  cost === 0 && tokens > 0 ? NO_PRICE : dollars(cost),
  `${seconds.toFixed(1)} s`,
];

function answerOf({ error, output }: Side): string {
  if (!error) return brief(textOf(output));
  return error.code === "not_recorded" ? "(stopped)" : `(${error.code}) ${brief(error.message)}`;
}

export function describe(result: Result): string {
  const label = LABELS[result.verdict ?? "inconclusive"];
  if (!("candidate" in result)) {
    return `${label}: ${result.session} ${result.run}\n${indent(result.reason)}`;
  }
  const { original, candidate, first_difference, changes, warnings } = result;
  const listed = (name: string, texts: string[]) => [
    ...texts.slice(0, SHOWN.changes).map((text) => [name, text]),
    ...(texts.length > SHOWN.changes ? [[name, "and more, which --json lists"]] : []),
  ];
  const rows = [
    ["Task", brief(original.input)],
    ...listed("First difference", first_difference ? [first_difference.message] : []),
    ...listed("Missing", changes.missing.map(callText)),
    ...listed("Extra", changes.extra.map(callText)),
    ...listed(
      "Other arguments",
      changes.other_arguments.map(
        (pair) =>
          `${callText(pair.candidate)}, was ${brief(JSON.stringify(pair.original.arguments))}`,
      ),
    ),
    ...listed("Not reached", changes.not_reached.map(callText)),
    ["Past run", `${answerOf(original)} [${cells(spentBy([original])).join(", ")}]`],
    ["Candidate", `${answerOf(candidate)} [${cells(spentBy([candidate])).join(", ")}]`],
    ...listed("Note", warnings),
    ["Replay", result.id],
  ];
  return `${label}: ${original.session} ${original.id}\n${indent(table(rows))}`;
}

/** Which agent and version it was, since the live one is taken unless another is named. */
export function describeCandidate(results: Result[]): string[] {
  const names = results.flatMap((result) => {
    if (!("candidate" in result)) return [];
    const { agent, agent_version } = result.candidate;
    return agent_version ? `${agent}, version ${agent_version}` : agent;
  });
  return [...new Set(names)].map((name) => `Tried ${name}.`);
}

export function describeTotals({ runs, verdicts, finished, spent }: Totals): string {
  const counts = Object.entries(verdicts)
    .filter(([, amount]) => amount > 0)
    .map(([verdict, amount]) => `${amount} ${LABELS[verdict as keyof typeof LABELS]}`);
  const [tokens, cost] = cells(spent);
  const compared = table(
    [
      ["Past runs", ...cells(finished.original)],
      ["Candidate", ...cells(finished.candidate)],
    ],
    1,
  );
  return [
    `${count(runs, "run")}: ${counts.join("; ")}.`,
    ...(finished.runs > 0
      ? [`On the ${count(finished.runs, "run")} that the candidate finished:`, indent(compared)]
      : []),
    `This replay took ${tokens}${spent.cost > 0 ? `, for ${cost}` : ""}.`,
  ].join("\n");
}
