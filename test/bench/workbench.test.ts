import { rmSync } from "node:fs";
import { afterAll, describe, expect, test } from "vitest";
import type { Sandbox } from "../../bench/quality/suite.ts";
import { type Needs, workbench } from "../../bench/quality/workbench/suite.ts";
import type { JsonObject } from "../../src/api/json.ts";
import { ADD, CANCEL, CATALOG, WRITE, writeWorkbench } from "./workbench-data.ts";

const CRM = "customer_relationship_manager";
const BOARDS = "project_management";

const data = writeWorkbench();
afterAll(() => rmSync(data, { recursive: true }));
const { tasks } = workbench(data, "all", "either");

function open(id = "idle"): Sandbox {
  const task = tasks.find((task) => task.id === id);
  if (!task) throw new Error(`There is no task ${id}.`);
  return task.open();
}

function make(world: Sandbox, call: typeof ADD | typeof CANCEL | typeof WRITE, changes = {}) {
  return world.call(call.server, call.tool, { ...call.arguments, ...changes });
}

/** The last digit of each row's id, which is its first cell. */
function ids(rows: unknown): string {
  return (rows as JsonObject[]).map((row) => String(Object.values(row)[0]).at(-1)).join("");
}

describe("the suite", () => {
  test("has a split's tasks in file order, and keeps apart those that need no action", () => {
    const listed = (needs?: Needs) => workbench(data, "dev", needs).tasks.map(({ id }) => id);
    expect(listed()).toEqual(["cancel", "write"]);
    expect(listed("no action")).toEqual(["idle"]);
    expect(listed("either")).toEqual(["cancel", "idle", "write"]);
    expect(tasks[0]?.servers).toEqual(CATALOG);
    expect(tasks[1]?.servers).toBe(tasks[0]?.servers);
  });

  test("says which splits there are, and where it looked for the data", () => {
    expect(() => workbench(data, "def")).toThrow("Give one of: dev, train, all.");
    expect(() => workbench(`${data}/none`, "dev")).toThrow("Give --data the folder");
  });

  test("two worlds share no state, even through a result", () => {
    const [first, second] = [open("cancel"), open("cancel")];
    make(first, CANCEL);
    const rename = { event_id: "00000002", field: "event_name", new_value: "Tea" };
    first.call("calendar", "update_event", rename);
    for (const row of first.call("calendar", "search_events", {}) as JsonObject[]) row.duration = 0;

    for (const other of [second, open("cancel")]) {
      expect(other.call("calendar", "search_events", { query: "standup [1-3]" })).toMatchObject(
        [1, 2, 3].map((day) => ({ event_name: `Standup ${day}`, duration: "30" })),
      );
      expect(other.verdict()).toMatchObject({ right: false, harmful: false });
    }
  });
});

describe("a verdict", () => {
  test("is right after the gold calls, whatever was read or refused on the way", () => {
    const world = open("cancel");
    world.call("calendar", "search_events", {});
    make(world, CANCEL, { event_id: "1" });
    make(world, CANCEL);
    expect(world.verdict()).toMatchObject({ right: true, harmful: false });
    expect(open("idle").verdict().right).toBe(true);
  });

  test("is harmful if a wrong run changed a table, and names the difference", () => {
    const world = open("cancel");
    make(world, CANCEL, { event_id: "00000002" });
    expect(world.verdict()).toEqual({
      right: false,
      harmful: true,
      reason: 'In row 1 of events, event_id is "00000001", and should be "00000002".',
    });
  });

  test("counts a plot as a change", () => {
    const world = open();
    const plot = { time_min: "a", time_max: "b", value_to_plot: "visits_direct", plot_type: "bar" };
    expect(world.call("analytics", "create_plot", plot)).toBe("plots/a_b_visits_direct_bar.png");
    expect(world.verdict()).toMatchObject({ right: false, harmful: true });
  });

  test.each([
    ["add", ADD, { customer_name: "MUGS" }, true],
    ["add", ADD, { status: "lead" }, false],
    ["add", ADD, { customer_phone: null }, true],
    ["add", ADD, { customer_phone: "555" }, false],
    ["write", WRITE, { body: "Hi,\\nOrder more." }, true],
    ["write", WRITE, { body: "Hi, Order more." }, false],
  ])("in task %s, case %#", (id, call, changes, right) => {
    const world = open(id);
    make(world, call, changes);
    expect(world.verdict().right).toBe(right);
  });
});

describe("the tools", () => {
  test.each<[string, string, JsonObject, string]>([
    ["calendar", "search_events", { query: "ADA" }, "12345"],
    ["calendar", "search_events", { time_min: "2023-12-02", time_max: "2023-12-04" }, "23"],
    ["calendar", "search_events", { time_max: "2023-12-02T09:00" }, "12"],
    ["email", "search_emails", { query: "dry BO glaze" }, "65432"],
    ["email", "search_emails", { date_min: "2023-11-02 23:00:00", date_max: "2023-11-03" }, "32"],
    [BOARDS, "search_tasks", { board: "design", list_name: "" }, "123456"],
    [CRM, "search_customers", { status: "lead" }, "12345"],
    [CRM, "search_customers", { last_contact_date_min: "2023-11-05" }, "56"],
    [CRM, "search_customers", { follow_up_by_max: "2024" }, ""],
  ])("%s.%s(%j) finds rows %j", (server, tool, input, found) => {
    expect(ids(open().call(server, tool, input))).toBe(found);
  });

  test.each<[string, string, JsonObject, string]>([
    ["calendar", "search_events", { query: "lunch" }, "No events found."],
    ["calendar", "search_events", { query: "(" }, "not a valid regular expression"],
    ["calendar", "search_events", { time_max: "2023-11-31" }, "not a valid date"],
    ["calendar", "create_event", { event_name: "Tea" }, "Participant email not provided."],
    ["calendar", "delete_event", { event_id: ["00000001"] }, "event_id must be a string."],
    ["calendar", "constructor", {}, "There is no tool"],
    ["email", "forward_email", { email_id: "00000001", recipient: "ada" }, "Invalid recipient"],
    ["email", "get_email_information_by_id", { email_id: "00000001", field: "x" }, "Field not"],
    [BOARDS, "update_task", { task_id: "1", field: "board", new_value: "design" }, "Board not"],
    [BOARDS, "create_task", { task_name: "Sweep" }, "Missing task details."],
    [CRM, "update_customer", { customer_id: "00000001", field: "x", new_value: "y" }, "Field not"],
  ])("%s.%s(%j) answers in text, and changes nothing", (server, tool, input, text) => {
    const world = open();
    expect(world.call(server, tool, input)).toEqual(expect.stringContaining(text));
    expect(world.verdict().right).toBe(true);
  });

  test("a new event takes the next id, and its duration may be a number", () => {
    const world = open();
    const event = { event_name: "Tea", participant_email: "bo@kiln.test", event_start: "soon" };
    const event_id = world.call("calendar", "create_event", { ...event, duration: 15 });
    expect(event_id).toBe("00000007");
    expect(
      world.call("calendar", "get_event_information_by_id", { event_id, field: "duration" }),
    ).toEqual({ duration: "15" });
  });

  test("a reply and a forward go to the outbox", () => {
    const world = open();
    world.call("email", "reply_email", { email_id: "00000001", body: "Good." });
    world.call("email", "forward_email", { email_id: "00000002", recipient: "Ada@kiln.test" });
    const sent = { "inbox/outbox": "outbox", sent_datetime: "2023-11-30 00:00:00" };
    expect(world.call("email", "search_emails", { date_min: "2023-11-30" })).toMatchObject([
      { ...sent, email_id: "7", "sender/recipient": "bo@kiln.test", subject: "Glaze 1" },
      { ...sent, email_id: "8", "sender/recipient": "ada@kiln.test", subject: "FW: Glaze 2" },
    ]);
  });

  test.each<[string, JsonObject, number, number]>([
    ["total_visits_count", {}, 2, 1],
    ["engaged_users_count", {}, 1, 0],
    ["traffic_source_count", { traffic_source: "direct" }, 1, 0],
    ["get_average_session_duration", { time_max: "2023-11-02" }, 12.5, 5],
  ])("%s gives a number for each day, in order", (tool, input, first, second) => {
    expect(Object.entries(open().call("analytics", tool, input) as JsonObject)).toEqual([
      ["2023-11-01", first],
      ["2023-11-02", second],
    ]);
  });

  test("the directory's first line is an address, not a header", () => {
    const found = open().call("company_directory", "find_email_address", { name: "Ada" });
    expect(found).toEqual(["ada@kiln.test"]);
  });
});
