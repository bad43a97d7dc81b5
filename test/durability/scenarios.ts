// What the scripted models say in each kind of job. A job's output is a list of `call=outcome`,
// where an outcome is the receipt that the server gave, "unknown" or "denied".

import type { ModelRequest, ScriptedReply } from "../support/scripted-model.ts";

type Turn = (cue: { job: string; request: ModelRequest }) => string | ScriptedReply;

const python = (code: string) => `\`\`\`python\n${code}\n\`\`\``;

/** `look` is read-only. `pay` is not, and neither is `wire`, which needs approval. */
const prelude = (job: string) => `outcomes = {}
async def use(tool, n):
    try:
        outcome = await getattr(bank, tool)(job="${job}", n=n)
    except ToolError as error:
        outcome = "unknown" if "unknown" in str(error) else "denied" if "denied" in str(error) else str(error)
    outcomes[f"{tool}{n}"] = outcome
load_server("bank")`;

const REPORT = 'final_answer(" ".join(f"{call}={outcome}" for call, outcome in outcomes.items()))';

/** Each later cell needs the variables of the first. */
const cells = (first: string, ...rest: string[]): Turn[] => [
  ({ job }) => python(`${prelude(job)}\n${first}`),
  ...[...rest, REPORT].map((code) => () => python(code)),
];

const nativeCalls =
  (...calls: [string, number][]): Turn =>
  ({ job, request }) => ({
    tool_calls: calls.map(([tool, n]) => ({
      id: `${tool}${n}`,
      name: request.tools?.find((each) => each.function.name.endsWith(tool))?.function.name ?? tool,
      arguments: { job, n },
    })),
  });

function nativeReport({ request }: { request: ModelRequest }) {
  const results = request.messages.filter((message) =>
    /^\w+\d$/.test(String(message.tool_call_id)),
  );
  const outcomeOf = (text: string) => /unknown|denied/.exec(text)?.[0] ?? text;
  return results.map((each) => `${each.tool_call_id}=${outcomeOf(each.content)}`).join(" ");
}

const loadBank = () => ({
  tool_calls: [
    {
      id: "load",
      name: "load_tools",
      arguments: { server: "bank", tools: ["look", "pay", "wire"] },
    },
  ],
});

const PLAN = `model_id = [0, 1, 2]
subtasks = ["Draft a note.", "Make the payments.", "Report the outcomes."]
access_list = [[], [], ["all"]]`;

const outcomesSeen: Turn = ({ request }) =>
  request.messages.flatMap(({ content }) => content.match(/\b[a-z]+\d=\w+/g) ?? []).join(" ");

/** By the name that an endpoint gives as its model: the reply of each turn. The last repeats. */
export const SCRIPTS: Record<string, Turn[]> = {
  sequential: cells('await use("pay", 1)\nawait use("look", 2)\nawait use("pay", 3)'),
  gathered: cells('await asyncio.gather(use("pay", 1), use("look", 2), use("pay", 3))'),
  approvals: cells(
    'await use("pay", 1)\nawait asyncio.gather(use("look", 2), use("wire", 3), use("wire", 4))',
  ),
  // The caller replies with the question in capitals. A payment follows only the right reply.
  question: cells(
    'await use("pay", 1)\nif ask_user("go on?") == "GO ON?":\n    await use("pay", 3)',
  ),
  // `vault` is the bank as a per_user server, and the caller saves the job's credential when asked.
  authorization: cells('await use("pay", 1)\nbank = vault\nawait use("pay", 3)'),
  // A payment follows only if the upload is read, and each append was made exactly once.
  files: cells(
    'open("log.txt", "a").write("1")\nawait use("pay", 1)\nawait use("wire", 4)\nopen("log.txt", "a").write("2")',
    'if open("log.txt").read() == "012":\n    await use("pay", 3)',
  ),
  native: [loadBank, nativeCalls(["pay", 1], ["look", 2]), nativeCalls(["wire", 4]), nativeReport],
  planner: [() => PLAN],
  drafter: [() => "A note."],
  clerk: [
    ({ job }) => python(`${prelude(job)}\nawait use("pay", 1)\nawait use("wire", 4)\n${REPORT}`),
  ],
  reporter: [outcomesSeen],
};

const tools = (model: string, more?: object) => ({
  kind: "tools",
  model,
  servers: ["bank"],
  approve: ["bank/wire"],
  ...more,
});

export const AGENTS = {
  sequential: tools("sequential"),
  gathered: tools("gathered"),
  approvals: tools("approvals"),
  question: tools("question"),
  authorization: tools("authorization", { servers: ["bank", "vault"] }),
  files: tools("files"),
  native: tools("native", { calling: "json" }),
  clerk: tools("clerk"),
  conductor: {
    kind: "conductor",
    model: "planner",
    workers: [{ model: "drafter" }, { agent: "clerk" }, { model: "reporter" }],
  },
};

/** By agent: the calls that a job asks for, and how many replies it takes. */
export const SCENARIOS = {
  sequential: { calls: ["pay1", "look2", "pay3"], replies: 2 },
  gathered: { calls: ["pay1", "look2", "pay3"], replies: 2 },
  approvals: { calls: ["pay1", "look2", "wire3", "wire4"], replies: 2 },
  question: { calls: ["pay1", "pay3"], replies: 2 },
  authorization: { calls: ["pay1", "pay3"], replies: 2 },
  files: { calls: ["pay1", "wire4", "pay3"], replies: 3 },
  native: { calls: ["pay1", "look2", "wire4"], replies: 4 },
  conductor: { calls: ["pay1", "wire4"], replies: 4 },
};

export type Scenario = keyof typeof SCENARIOS;

/** The one call that the caller does not approve. */
export const DENIED = "wire3";
