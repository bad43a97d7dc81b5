import { useLayoutEffect, useState } from "preact/hooks";
import type { RunQuery } from "../../client/index.ts";
import { label } from "../format.ts";
import { link, type Query, type Route } from "../route.ts";
import { AgentFilter, ChoiceFilter, Filters, focusPage, TextFilter } from "./listing.tsx";
import { DAY, lengthOf, PERIOD_CHOICES } from "./periods.ts";

const STATUSES = ["queued", "running", "waiting", "completed", "failed", "cancelled"];
const FOLDED = [
  "agent_version",
  "user",
  "session",
  "error",
  "metadata",
  "min_score",
  "max_score",
  "escalated",
  "since",
  "until",
];
const SCORE = { min: 0, max: 1, step: "any" } as const;

/** The address has the API's parameters, but for `period`, and `metadata` as it is typed. */
export function searchOf({ period, metadata, ...rest }: Route["query"]): RunQuery {
  const since = rest.since ?? (period && new Date(Date.now() - lengthOf(period)).toISOString());
  return { ...rest, since, metadata: metadata ? labelsOf(metadata) : undefined };
}

function labelsOf(text: string): Record<string, string> {
  const pairs = text.split(/,(?=[^,=]+=)/).map((pair) => {
    const [, name, value = ""] = /^\s*([^=]+?)\s*=(.*)$/s.exec(pair) ?? [];
    if (!name) throw new Error("Metadata: give names and values, such as plan=pro, region=eu.");
    return [name, value.trim()];
  });
  return Object.fromEntries(pairs);
}

/** As a `datetime-local` field has it: in the browser's zone. `dayEnd` is added to a bare day. */
function localTime(time = "", dayEnd = 0): string {
  const date = new Date(Date.parse(time) + (time.includes("T") ? 0 : dayEnd));
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toJSON()?.slice(0, 16) ?? "";
}

export function RunFilters({ query }: { query: Route["query"] }) {
  const folded = FOLDED.filter((name) => query[name]).length;
  const [open, setOpen] = useState(false);
  useLayoutEffect(() => setOpen((before) => before || folded > 0), [folded]);
  const fixedTimes = query.since !== undefined || query.until !== undefined;

  function toQuery({ period, since, until, ...rest }: Record<string, string>): Query {
    const chosePeriod = period !== (fixedTimes ? "fixed" : (query.period ?? ""));
    if (chosePeriod || !(since || until))
      return { ...rest, period: period === "fixed" ? "" : period };
    const exact = (time?: string) => time && new Date(time).toJSON();
    return { ...rest, since: exact(since), until: exact(until) };
  }

  return (
    <Filters toQuery={toQuery}>
      <TextFilter
        name="query"
        label="Text"
        type="search"
        placeholder="Words in the input, answer or error"
      />
      <ChoiceFilter
        name="status"
        label="Status"
        choices={[["", "Any"], ...STATUSES.map((status) => [status, label(status)] as const)]}
      />
      <AgentFilter />
      <ChoiceFilter
        name="period"
        label="Started"
        value={fixedTimes ? "fixed" : undefined}
        choices={[
          ["", "Any time"],
          ...PERIOD_CHOICES,
          ...(fixedTimes ? [["fixed", "As set below"] as const] : []),
        ]}
      />
      <button type="submit" class="primary">
        Search
      </button>
      {Object.keys(query).some((name) => name !== "after") && (
        <a class="button" href={link(["runs"])} onClick={focusPage}>
          Clear
        </a>
      )}
      <details class="aside" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>More filters {folded > 0 && <span class="tag">{folded} set</span>}</summary>
        <div class="filters">
          <TextFilter name="user" label="User" />
          <TextFilter name="session" label="Session" />
          <TextFilter name="metadata" label="Metadata" placeholder="plan=pro" />
          <TextFilter name="error" label="Error code" />
          <TextFilter
            name="agent_version"
            label="Agent version"
            type="number"
            range={{ min: 1, step: 1 }}
          />
          <ChoiceFilter
            name="escalated"
            label="Escalated"
            choices={[
              ["", "Either"],
              ["true", "Yes"],
              ["false", "No"],
            ]}
          />
          <TextFilter name="min_score" label="Score at least" type="number" range={SCORE} />
          <TextFilter name="max_score" label="Score at most" type="number" range={SCORE} />
          <TextFilter
            name="since"
            label="From"
            type="datetime-local"
            value={localTime(query.since)}
          />
          <TextFilter
            name="until"
            label="Before"
            type="datetime-local"
            value={localTime(query.until, DAY)}
          />
        </div>
      </details>
    </Filters>
  );
}
