import { points } from "../format.ts";
import { count } from "../terminal.ts";
import { differencesOf, estimateDifference, meanOf, type Scores } from "./statistics.ts";

export interface Verdict {
  /** The agent that beat every other, if the tasks show one. */
  best: string | null;
  text: string;
}

interface Contender {
  agent: string;
  /** Empty if it is not ranked. */
  scores: Scores;
}

const list = (items: string[]) => new Intl.ListFormat("en").format(items);

/**
 * Compares the agent with the highest score with each of the others, task by task. It is better
 * than one only if the interval of their difference lies above 0. Null for a single agent.
 */
export function verdictOn(agents: Contender[]): Verdict | null {
  if (agents.length < 2) return null;
  const mean = ({ scores }: Contender) => meanOf([...scores.values()]) ?? -1;
  const [leader, ...others] = agents.toSorted((a, b) => mean(b) - mean(a)) as [
    Contender,
    ...Contender[],
  ];
  const beaten: string[] = [];
  const open: string[] = [];
  for (const { agent, scores } of others) {
    const differences = differencesOf(leader.scores, scores);
    const lead = estimateDifference(differences);
    const size =
      lead && `${points(lead.mean)} points (${points(lead.low)} to ${points(lead.high)})`;
    if (!lead) open.push(`${leader.agent} and ${agent} are not both ranked on any task.`);
    else if (lead.low > 0) beaten.push(`${agent} by ${size}`);
    else if (lead.mean === 0)
      open.push(`${leader.agent} and ${agent} are level on ${count(differences.length, "task")}.`);
    else {
      open.push(
        `${leader.agent} leads ${agent} by ${size}, which could be chance on ${count(differences.length, "task")}.`,
      );
    }
  }
  const word = agents.length > 2 ? "best" : "better";
  const wins = beaten.length > 0 ? [`${leader.agent} beats ${list(beaten)}.`] : [];
  const best = open.length === 0 ? leader.agent : null;
  const head = best ? `${best} is ${word}.` : `These results cannot tell which agent is ${word}.`;
  return { best, text: [head, ...open, ...wins].join(" ") };
}
