import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

// A tiny model-written office, in the layout of WorkBench's files.

const days = [1, 2, 3, 4, 5, 6];

const TABLES = {
  calendar_events: [
    "event_id,event_name,participant_email,event_start,duration",
    ...days.map((day) => `0000000${day},Standup ${day},ada@kiln.test,2023-12-0${day} 09:00:00,30`),
  ],
  emails: [
    "email_id,inbox/outbox,sender/recipient,subject,sent_datetime,body",
    ...days.map(
      (day) =>
        `0000000${day},inbox,bo@kiln.test,Glaze ${day},2023-11-0${day} 15:00:00,"Hi,\\nIt is dry."`,
    ),
  ],
  project_tasks: [
    "task_id,task_name,assigned_to_email,list_name,due_date,board",
    ...days.map((day) => `0000000${day},Fire batch ${day},ada@kiln.test,Backlog,2023-12-01,Design`),
  ],
  customer_relationship_manager_data: [
    "customer_id,assigned_to_email,customer_name,customer_email,customer_phone,last_contact_date,product_interest,status,follow_up_by,notes",
    ...days.map(
      (day) => `0000000${day},bo@kiln.test,Shop ${day},,,2023-11-0${day},Hardware,Lead,,`,
    ),
  ],
  analytics_data: [
    "date_of_visit,visitor_id,page_views,session_duration_seconds,traffic_source,user_engaged",
    "2023-11-02,07,1,5,referral,False",
    "2023-11-01,08,3,10,direct,True",
    "2023-11-01,09,2,15,referral,False",
  ],
  email_addresses: ["ada@kiln.test", "bo@kiln.test"],
};

function listed(name: string, ...parameters: string[]) {
  const properties = Object.fromEntries(parameters.map((key) => [key, { type: "string" }]));
  return { name, description: name, inputSchema: { type: "object", properties } };
}

export const CATALOG = [
  {
    name: "calendar",
    description: "Meetings.",
    tools: [listed("delete_event", "event_id"), listed("search_events", "query", "time_min")],
  },
];

export const CANCEL = {
  server: "calendar",
  tool: "delete_event",
  arguments: { event_id: "00000001" },
};

export const WRITE = {
  server: "email",
  tool: "send_email",
  arguments: { recipient: "bo@kiln.test", subject: "Clay", body: "Hi,\nOrder more." },
};

export const ADD = {
  server: "customer_relationship_manager",
  tool: "add_customer",
  arguments: { customer_name: "Mugs", assigned_to_email: "bo@kiln.test", status: "Lead" },
};

const TASKS = [
  { id: "cancel", task: "Cancel the first standup.", calls: [CANCEL], split: "dev" },
  { id: "idle", task: "Cancel lunch, if there is one.", calls: [], split: "dev" },
  { id: "add", task: "Add Mugs as Bo's lead.", calls: [ADD], split: "train" },
  { id: "write", task: "Ask Bo for clay.", calls: [WRITE], split: "dev" },
];

/** Gives a new folder that holds `workbench/`. */
export function writeWorkbench(runs: object[] = []): string {
  const data = mkdtempSync(join(tmpdir(), "workbench-"));
  const write = (file: string, content: string | Buffer) =>
    writeFileSync(join(data, "workbench", file), content);
  const lines = (rows: object[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
  mkdirSync(join(data, "workbench/tables"), { recursive: true });
  for (const [name, rows] of Object.entries(TABLES))
    write(`tables/${name}.csv`, `${rows.join("\n")}\n`);
  write("catalog.json", JSON.stringify(CATALOG));
  write("tasks.jsonl", lines(TASKS));
  write("runs.jsonl.gz", gzipSync(lines(runs)));
  return data;
}
