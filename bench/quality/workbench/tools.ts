import type { Json, JsonObject } from "../../../src/api/json.ts";
import {
  type Arguments,
  between,
  during,
  given,
  matching,
  quoted,
  Records,
  Refusal,
  refuse,
  type Tool,
  where,
} from "./rows.ts";
import type { Row, World } from "./tables.ts";

// The checks, their order and their messages are WorkBench's, odd ones included: a score can be
// set beside the published ones only if the agent met the same tools.

export const NOW = "2023-11-30T00:00:00Z";
const MOST_ROWS = 5;

function choose(label: string, value: string, choices: string[], end = ""): void {
  if (choices.includes(value)) return;
  refuse(`${label} not valid. Please choose from: ${quoted(choices)}${end}`);
}

const events = new Records("events", "event_id", "Event");

const calendar: Record<string, Tool> = {
  get_event_information_by_id: events.getField,
  delete_event: events.delete,
  search_events(world, { query, time_min, time_max }) {
    const found = where(
      world.events,
      matching(query, "event_name", "participant_email"),
      during("event_start", "second", time_min, time_max),
    );
    return found.length > 0 ? found.slice(0, MOST_ROWS) : "No events found.";
  },
  create_event: (world, input) =>
    events.add(world, {
      event_name: given(input.event_name, "Event name"),
      participant_email: given(input.participant_email, "Participant email").toLowerCase(),
      event_start: given(input.event_start, "Event start"),
      duration: given(input.duration, "Event duration"),
    }),
  // Unlike the other updates, this one accepts a field that events do not have.
  update_event(world, input) {
    const { id, field, value } = events.change(input);
    return events.set(world, events.find(world, id), field, value);
  },
};

const emails = new Records("emails", "email_id", "Email");

function send(world: World, to: string, subject: string, body: string): void {
  if (!to.includes("@") || !to.includes(".")) refuse("Invalid recipient email address.");
  const sent = {
    "inbox/outbox": "outbox",
    "sender/recipient": to.toLowerCase(),
    subject,
    sent_datetime: NOW.slice(0, -1).replace("T", " "),
    body,
  };
  // A new email's id has no leading zeros.
  emails.add(world, sent, 0);
}

const email: Record<string, Tool> = {
  get_email_information_by_id: emails.getField,
  delete_email: emails.delete,
  search_emails(world, { query = "", date_min, date_max }) {
    const words = query.toLowerCase().split(/\s+/);
    const hasEveryWord = (row: Row) => {
      const text = [row.subject, row.body, row["sender/recipient"]].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const sentAt = (row: Row) => row.sent_datetime ?? "";
    const newestFirst = where(
      world.emails,
      hasEveryWord,
      during("sent_datetime", "day", date_min, date_max),
    ).sort((a, b) => sentAt(b).localeCompare(sentAt(a), "en"));
    return newestFirst.length > 0 ? newestFirst.slice(0, MOST_ROWS) : "No emails found.";
  },
  send_email(world, { recipient, subject, body }) {
    if (!recipient || !subject || !body) return "Recipient, subject, or body not provided.";
    send(world, recipient, subject, body);
    return "Email sent successfully.";
  },
  forward_email(world, { email_id, recipient }) {
    if (!email_id || !recipient) return "Email ID or recipient not provided.";
    const { subject, body } = emails.find(world, email_id);
    send(world, recipient, `FW: ${subject}`, body ?? "");
    return "Email forwarded successfully.";
  },
  reply_email(world, { email_id, body }) {
    if (!email_id || !body) return "Email ID or body not provided.";
    const original = emails.find(world, email_id);
    send(world, original["sender/recipient"] ?? "", original.subject ?? "", body);
    return "Email replied successfully.";
  },
};

const MEASURES = ["total_visits", "session_duration_seconds", "user_engaged"];
const SOURCES = ["direct", "referral", "search engine", "social media"];
const PLOTTED = [...MEASURES, ...SOURCES.map((source) => `visits_${source.replace(" ", "_")}`)];
const PLOT_TYPES = ["bar", "line", "scatter", "histogram"];

/** A tool that gives one number for each day that had a visit. */
function daily(measure: (visits: Row[], input: Arguments) => number): Tool {
  return (world, input) => {
    const visits = where(world.visits, between("date_of_visit", input.time_min, input.time_max));
    const days = [...Map.groupBy(visits, (visit) => visit.date_of_visit ?? "")];
    days.sort(([a], [b]) => (a < b ? -1 : 1));
    return Object.fromEntries(days.map(([day, visits]) => [day, measure(visits, input)]));
  };
}

const analytics: Record<string, Tool> = {
  total_visits_count: daily((visits) => visits.length),
  engaged_users_count: daily((visits) => visits.filter(isEngaged).length),
  traffic_source_count: daily(
    (visits, { traffic_source: source }) =>
      visits.filter((visit) => !source || visit.traffic_source === source).length,
  ),
  get_average_session_duration: daily(
    (visits) =>
      visits.reduce((sum, visit) => sum + Number(visit.session_duration_seconds), 0) /
      visits.length,
  ),
  get_visitor_information_by_id(world, { visitor_id }) {
    const id = given(visitor_id, "Visitor ID");
    const visits = world.visits.filter((visit) => visit.visitor_id === id);
    if (visits.length === 0) return "Visitor not found.";
    return visits.map((visit) => ({ ...visit, user_engaged: isEngaged(visit) }));
  },
  create_plot(world, { time_min, time_max, value_to_plot = "", plot_type = "" }) {
    const range = [given(time_min, "Start date"), given(time_max, "End date")];
    // The message names the sources in a form that the tool refuses.
    if (!PLOTTED.includes(value_to_plot))
      return `Value to plot must be one of ${quoted([...MEASURES, ...SOURCES])}`;
    if (!PLOT_TYPES.includes(plot_type)) return `Plot type must be one of ${quoted(PLOT_TYPES)}`;
    const file_path = `plots/${[...range, value_to_plot, plot_type].join("_")}.png`;
    world.plots = [...world.plots, { file_path }];
    return file_path;
  },
};

function isEngaged(visit: Row): boolean {
  return visit.user_engaged === "True";
}

const tasks = new Records("tasks", "task_id", "Task");
const TASK_FIELDS = ["task_name", "assigned_to_email", "list_name", "due_date", "board"];

function checkTaskField(world: World, field: string, value: string): void {
  if (field === "list_name")
    choose("List", value, ["Backlog", "In Progress", "In Review", "Completed"], ".");
  if (field === "board") choose("Board", value, ["Back end", "Front end", "Design"], ".");
  if (field === "assigned_to_email" && !world.tasks.some((task) => task[field] === value))
    refuse("Assignee email not valid. Please choose from the list of team members.");
}

const project_management: Record<string, Tool> = {
  get_task_information_by_id: tasks.getField,
  delete_task: tasks.delete,
  // The one search that gives every row that it finds.
  search_tasks(world, input) {
    if (!TASK_FIELDS.some((field) => input[field])) return "No search parameters provided.";
    return where(world.tasks, ...TASK_FIELDS.map((field) => matching(input[field], field)));
  },
  create_task(world, input) {
    const lowered: Arguments = {
      ...input,
      assigned_to_email: input.assigned_to_email?.toLowerCase(),
    };
    const cells = TASK_FIELDS.map(
      (field) => [field, lowered[field] || refuse("Missing task details.")] as const,
    );
    for (const [field, value] of cells) checkTaskField(world, field, value);
    return tasks.add(world, Object.fromEntries(cells));
  },
  update_task(world, input) {
    const { id, field, value } = tasks.change(input);
    checkTaskField(world, field, value);
    const task = tasks.find(world, id);
    return Object.hasOwn(task, field) ? tasks.set(world, task, field, value) : "Field not valid.";
  },
};

const customers = new Records("customers", "customer_id", "Customer");
const STATUSES = ["Qualified", "Won", "Lost", "Lead", "Proposal"];
const PRODUCTS = ["Software", "Hardware", "Services", "Consulting", "Training"];
const SEARCHED = [
  "customer_name",
  "customer_email",
  "product_interest",
  "status",
  "assigned_to_email",
];
const DATED = ["last_contact_date", "follow_up_by"];

const customer_relationship_manager: Record<string, Tool> = {
  delete_customer: customers.delete,
  search_customers(world, input) {
    const terms = [...SEARCHED, ...DATED.flatMap((field) => [`${field}_min`, `${field}_max`])];
    if (!terms.some((term) => input[term])) return "No search parameters provided.";
    return where(
      world.customers,
      ...SEARCHED.map((field) => matching(input[field], field)),
      ...DATED.map((field) => between(field, input[`${field}_min`], input[`${field}_max`])),
    ).slice(0, MOST_ROWS);
  },
  // It checks neither the status nor the product, although an update does.
  add_customer: (world, input) =>
    customers.add(world, {
      assigned_to_email: given(input.assigned_to_email, "assigned_to_email").toLowerCase(),
      customer_name: given(input.customer_name, "customer_name"),
      customer_email: input.customer_email?.toLowerCase() ?? null,
      customer_phone: input.customer_phone ?? null,
      last_contact_date: input.last_contact_date ?? null,
      product_interest: input.product_interest ?? null,
      status: given(input.status, "status"),
      follow_up_by: input.follow_up_by ?? null,
      notes: input.notes ?? "",
    }),
  update_customer(world, input) {
    const { id, field, value } = customers.change(input);
    if (field === "status") choose("Status", value, STATUSES);
    if (field === "product_interest") choose("Product interest", value, PRODUCTS);
    const customer = customers.find(world, id);
    const fields = Object.keys(customer).filter((name) => name !== customers.key);
    if (field !== customers.key) choose("Field", field, fields);
    return customers.set(world, customer, field, value);
  },
};

const company_directory: Record<string, Tool> = {
  find_email_address: (world, { name }) =>
    where(world.colleagues, matching(given(name, "Name"), "address")).map(
      ({ address }) => address ?? null,
    ),
};

export const TOOLS: Record<string, Record<string, Tool>> = {
  calendar,
  email,
  analytics,
  project_management,
  customer_relationship_manager,
  company_directory,
};

/** A tool that refuses says so in its result, and leaves the world as it was. */
export function callTool(world: World, server: string, tool: string, input: JsonObject): Json {
  const tools = Object.hasOwn(TOOLS, server) ? TOOLS[server] : undefined;
  const run = tools && Object.hasOwn(tools, tool) ? tools[tool] : undefined;
  if (!run) return `There is no tool ${server}.${tool}.`;
  try {
    // The result is copied, since its rows may be those of every other world.
    return structuredClone(run(world, asText(input)));
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}

/** Null counts as left out, and a number as its digits. */
function asText(input: JsonObject): Arguments {
  const entries = Object.entries(input).filter(([, value]) => value !== null);
  return Object.fromEntries(
    entries.map(([name, value]) => [
      name,
      typeof value === "object" ? refuse(`${name} must be a string.`) : String(value),
    ]),
  );
}
