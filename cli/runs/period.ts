import { type Command, InvalidArgumentError } from "commander";

const AGE = /^(\d{1,5})([mhd])$/;
const UNIT_MS = { m: 60_000, h: 3_600_000, d: 86_400_000 };

interface Period {
  since?: string;
  until?: string;
}

/** The options stay as they were typed, so that a command can tell when it is given the same again. */
export function withPeriod(command: Command, zone = "UTC"): Command {
  return command
    .option(
      "--since <time>",
      `a day in ${zone}, a time in ISO 8601, or an age such as 12h or 7d`,
      checked,
    )
    .option("--until <time>", "likewise; a day is included", checked);
}

/** As the API takes it, with a time in place of each age. */
export function periodOf({ since, until }: Period): Period {
  return { since: since && timeOf(since), until: until && timeOf(until) };
}

function timeOf(text: string): string {
  const [, amount, unit] = AGE.exec(text) ?? [];
  const age = Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
  return unit ? new Date(Date.now() - age).toISOString() : text;
}

function checked(text: string): string {
  if (AGE.test(text) || /^\d{4}-/.test(text)) return text;
  throw new InvalidArgumentError(
    "Give an age such as 30m, 12h or 7d, a day such as 2026-03-01, or a time such as 2026-03-01T09:00:00Z.",
  );
}
