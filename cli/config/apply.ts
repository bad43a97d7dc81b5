import {
  type Baton,
  BatonError,
  type SearchConfig,
  type TracingConfig,
} from "../../client/index.ts";
import { type ConnectionOptions, connect } from "../connection.ts";
import { CliError } from "../errors.ts";
import { count, indent, print } from "../terminal.ts";
import { collectionOf, plan, type Step, type Target } from "./plan.ts";
import { readConfig } from "./read.ts";

export interface ApplyOptions extends ConnectionOptions {
  dryRun?: boolean;
  prune?: boolean;
  shared?: boolean;
}

const MARKS = {
  create: ["+", "green"],
  change: ["~", "yellow"],
  delete: ["-", "red"],
  resend: ["=", "dim"],
  keep: ["=", "dim"],
} as const;

export async function apply(file: string, options: ApplyOptions): Promise<void> {
  const config = readConfig(file);
  const baton = connect(options, options.shared ? "admin" : "tenant");
  const target = options.shared ? baton.shared : baton;
  const steps = await plan(target, config, options.prune ?? false);
  showPlan(steps);
  const changes = count(steps.filter(isChange).length, "change");
  if (options.dryRun) return print(`${changes} would be made at ${baton.url}.`);
  await carryOut(target, steps);
  print(`${changes} made at ${baton.url}.`);
}

export function isChange({ action }: Step): boolean {
  return action !== "keep" && action !== "resend";
}

export function showPlan(steps: Step[]): void {
  for (const step of steps) {
    const [mark, style] = MARKS[step.action];
    const note =
      step.action === "resend" ? " (its secrets cannot be compared, so it is sent again)" : "";
    print(`${mark} ${labelOf(step)}${note}`, style);
    for (const detail of step.details ?? []) print(indent(detail, "    "));
  }
}

/** Stops at the first refusal. What was saved before it stays, and a second try goes on. */
export async function carryOut(target: Target, steps: Step[]): Promise<void> {
  const due = steps.filter(({ action }) => action !== "keep");
  for (const [at, step] of due.entries()) {
    try {
      for (const note of await take(target, step)) print(note);
    } catch (error) {
      if (!(error instanceof BatonError)) throw error;
      const left = due.slice(at).map(labelOf).join(", ");
      throw new CliError(
        `Stopped at the ${labelOf(step)}. ${error.message}\nNot applied: ${left}.`,
      );
    }
  }
}

/** Returns what the user should be told of it. */
async function take(target: Target, step: Step): Promise<string[]> {
  const { section, name, config } = step;
  if (section === "search") await target.search.put(config as SearchConfig);
  else if (section === "user_limits") await (target as Baton).userLimits.put(config ?? {});
  else if (section === "tracing") await (target as Baton).tracing.put(config as TracingConfig);
  else if (!config) await collectionOf(target, section).delete(name);
  else return notesOn(step, await collectionOf(target, section).put(name, config));
  return [];
}

function notesOn(step: Step, saved: Record<string, unknown>): string[] {
  const label = labelOf(step);
  if (step.section === "hooks") return [`The ${label} takes deliveries at ${saved.url}`];
  if (step.section === "schedules") return [`The ${label} runs next at ${saved.next_run_at}`];
  if (saved.authorization_url) {
    return [`To let Baton use the ${label}, open ${saved.authorization_url}`];
  }
  const skipped = (saved.skipped ?? []) as { tool: string; reason: string }[];
  return [
    ...skipped.map(
      ({ tool, reason }) => `The ${label} has a tool that is left out, ${tool}: ${reason}`,
    ),
    ...((saved.warnings ?? []) as string[]).map(
      (warning) => `Warning for the ${label}: ${warning}`,
    ),
  ];
}

function labelOf({ section, name }: Step): string {
  if (section === "user_limits") return "default limits of users";
  if (section === "search" || section === "tracing") return `${section} setting`;
  return `${section.slice(0, -1)} ${name}`;
}
