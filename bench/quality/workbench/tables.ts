import { readFileSync } from "node:fs";
import { join } from "node:path";
import Papa from "papaparse";

/** An empty cell is null. */
export type Row = Readonly<Record<string, string | null>>;

/** The tables that a tool can change, and so the ones that a verdict compares. */
export const CHANGING = ["events", "emails", "plots", "tasks", "customers"] as const;

/**
 * A tool replaces a table and never edits one, so a shallow copy is a new world that shares no
 * state with the old.
 */
export type World = Record<(typeof CHANGING)[number] | "visits" | "colleagues", readonly Row[]>;

export function readWorld(folder: string): World {
  const read = (file: string, header = ""): Row[] => {
    const path = join(folder, file);
    const { data, errors } = Papa.parse<Row>(header + readFileSync(path, "utf8"), {
      header: true,
      delimiter: ",",
      skipEmptyLines: true,
      transform: (cell) => cell || null,
    });
    if (errors[0]) throw new Error(`${path} is not valid CSV: ${errors[0].message}.`);
    return data;
  };
  return {
    events: read("calendar_events.csv"),
    emails: read("emails.csv"),
    plots: [],
    tasks: read("project_tasks.csv"),
    customers: read("customer_relationship_manager_data.csv"),
    visits: read("analytics_data.csv"),
    colleagues: read("email_addresses.csv", "address\n"),
  };
}
