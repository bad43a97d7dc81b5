// Says in plain words why a value does not fit its schema, for the API and for baton.jsonc.
import type * as z from "zod";
import { toDotPath } from "zod/v4/core";
import type { FieldError } from "./errors.ts";
import { clipEnd } from "./text.ts";

type Issue = z.core.$ZodIssue;

const NAMED = 5;
const UNITS: Record<string, string> = { string: "character", array: "item" };

/** Zod also measures a value of the wrong type, as if it were of the right one. */
export function issuesWorthTelling(issues: Issue[], most = NAMED): Issue[] {
  const told: Issue[] = [];
  for (const issue of issues) {
    if (told.length === most) break;
    const last = told.at(-1);
    const isMistyped =
      last?.code === "invalid_type" && toDotPath(last.path) === toDotPath(issue.path);
    if (!isMistyped) told.push(issue);
  }
  return told;
}

/** The issue must come from a parse with `reportInput`. The text never quotes a value. */
export function faultOf(issue: Issue): string {
  if (issue.code === "invalid_type" && issue.input === undefined) {
    return `this is missing; give it as ${issue.expected}`;
  }
  if (issue.code === "unrecognized_keys") {
    const keys = issue.keys.slice(0, NAMED).map((key) => `"${clipEnd(key, 60)}"`);
    return `there is no field ${keys.join(" or ")}; check its spelling, or leave it out`;
  }
  if (issue.code === "invalid_key") return issue.issues.map(faultOf).join(", ");
  const closest = closestForm(issue);
  if (closest) {
    return closest
      .map((inner) => [toDotPath(inner.path), faultOf(inner)].filter(Boolean).join(": "))
      .join(", ");
  }
  const isZodsWording = /^(Too (big|small)|Invalid option): /.test(issue.message);
  return (isZodsWording && whatToGive(issue)) || issue.message;
}

/** The same faults one by one, with each that lies inside one of several forms at its own path. */
export function fieldErrorsOf(issue: Issue, base: FieldError["path"]): FieldError[] {
  const keys = issue.path.map((key) => (typeof key === "number" ? key : clipEnd(String(key), 200)));
  const path = [...base, ...keys];
  const inner = closestForm(issue)?.flatMap((each) => fieldErrorsOf(each, path));
  return inner ?? [{ path, message: `${clipEnd(faultOf(issue), 400)}.` }];
}

/** For a value that fits none of several forms: its issues with the one that it came closest to. */
function closestForm(issue: Issue): Issue[] | undefined {
  if (issue.code !== "invalid_union" || issue.errors.length === 0) return undefined;
  return issuesWorthTelling(
    issue.errors.reduce((best, next) => (next.length < best.length ? next : best)),
  );
}

function whatToGive(issue: Issue): string | undefined {
  if (issue.code === "invalid_value") {
    return `give one of ${issue.values.map((value) => JSON.stringify(value)).join(", ")}`;
  }
  if (issue.code !== "too_big" && issue.code !== "too_small") return undefined;
  const [bound, within, beyond] =
    issue.code === "too_big"
      ? [issue.maximum, "at most", "less than"]
      : [issue.minimum, "at least", "more than"];
  const side = issue.exact ? "exactly" : issue.inclusive ? within : beyond;
  const unit = UNITS[issue.origin];
  return `give ${side} ${bound}${unit ? ` ${unit}${bound === 1 ? "" : "s"}` : ""}`;
}
