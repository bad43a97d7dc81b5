import { paragraphs } from "../../api/text.ts";
import { utcOffsetIn } from "../../api/time-zones.ts";
import type { RunView } from "../journal/run-record.ts";
import type { RunSettings } from "../journal/run-store.ts";
import type { SituationWords } from "./wording.ts";

const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/** A browser's token cannot give a `context`, so the app's last word stands until it gives another. */
export function carriedOver(settings: RunSettings, before: RunSettings | undefined): RunSettings {
  const { timezone = before?.timezone, context = before?.context } = settings;
  return { ...settings, timezone, context };
}

/** Who the run is for, and the app's context. Empty if it has neither. */
export function situationOf(words: SituationWords, { user, context }: RunSettings): string {
  return paragraphs(user && words.user(user), context && words.context(context));
}

/**
 * Such as "Monday, 2026-03-02": the date in the run's `now`, or else in UTC. With a `timezone` it
 * is the date there, and goes on as in ", 14:05 in Europe/Oslo (UTC+01:00)".
 */
export function todayOf({ settings: { now, timezone }, queuedAt }: RunView): string {
  const dayOf = (iso: string) => {
    const date = iso.slice(0, 10);
    return `${WEEKDAYS[new Date(date).getUTCDay()]}, ${date}`;
  };
  if (timezone === undefined) return dayOf(now ?? new Date(queuedAt).toISOString());
  const time = now === undefined ? queuedAt : Date.parse(now);
  const offset = utcOffsetIn(timezone)(time) * 1000;
  const clock = (at: number) => new Date(at).toISOString().slice(11, 16);
  const zone = `${timezone} (UTC${offset < 0 ? "-" : "+"}${clock(Math.abs(offset))})`;
  return `${dayOf(new Date(time + offset).toISOString())}, ${clock(time + offset)} in ${zone}`;
}
