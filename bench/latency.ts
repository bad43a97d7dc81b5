import path from "node:path";
import { startBaton } from "../test/support/baton.ts";
import type { ModelRequest, ScriptedReply } from "../test/support/scripted-model.ts";
import { syntheticCatalog } from "./catalogs.ts";
import type { Figure } from "./figure.ts";
import { python, type Rig, startRig, withRig } from "./rig.ts";

const WARM_UPS = 30;
const SAMPLES = 120;
/** A warm session serves this many runs. Its first counts as a new session's. */
const RUNS_PER_SESSION = 6;
const AT_ONCE = 100;

const CELL = python(
  'total = 0\nfor a in range(5):\n    total += svc.add(a=a, b=1)["sum"]\nprint(total)',
);
const WORDS = Array.from({ length: 20 }, (_, at) => (at < 19 ? "word " : "FINAL"));
const ANSWER = WORDS.join("");

/** Two cells, and then the answer if both printed the right total. The floor gets the answer. */
function script({ messages }: ModelRequest): string | ScriptedReply {
  if (messages[0]?.content === "floor") return { chunks: WORDS };
  const outputs = messages
    .slice(messages.findLastIndex(({ content }) => content.startsWith("bench")) + 1)
    .filter(({ role }) => role === "user");
  if (outputs.some(({ content }) => !content.includes("15"))) return "A cell went wrong.";
  return outputs.length < 2 ? CELL : { chunks: WORDS };
}

/** A run of 3 turns and 10 calls over 1,000 tools, timed in turn with the floor. */
export function measureLatency(): Promise<Figure[]> {
  const number = { type: "number" };
  const add = {
    name: "add",
    inputSchema: { type: "object", properties: { a: number, b: number }, required: ["a", "b"] },
    handler: ({ a, b }: Record<string, number>) => ({ sum: Number(a) + Number(b) }),
  };
  const tools = [add, ...(syntheticCatalog(999, 999)[0]?.tools ?? [])];
  return withRig(startRig(script, [{ name: "svc", tools }]), async (rig) => {
    const bindings = { MODEL: rig.model.url, SERVER: rig.mocks[0]?.url };
    const floor = await startBaton({ bundle: path.join(import.meta.dirname, "floor"), bindings });
    return compare(rig, floor.url).finally(floor.close);
  });
}

async function compare(rig: Rig, floorUrl: string): Promise<Figure[]> {
  const onBaton = (session: string) => rig.run(session, "bench", ANSWER);
  const onFloor = async (session: string) => {
    const reply = await fetch(`${floorUrl}/${session}`, { method: "POST", body: "bench" });
    if (!(await reply.text()).includes("FINAL")) throw new Error("The floor gave a wrong answer.");
  };
  const samples: { warm: boolean; baton: number; floor: number }[] = [];
  for (let at = 0; at < WARM_UPS + SAMPLES; at++) {
    const session = `session-${Math.floor(at / RUNS_PER_SESSION)}`;
    const floor = await timed(() => onFloor(session));
    const baton = await timed(() => onBaton(session));
    if (at >= WARM_UPS) samples.push({ warm: at % RUNS_PER_SESSION > 0, baton, floor });
  }
  const medians = (warm: boolean) => {
    const chosen = samples.filter((sample) => sample.warm === warm);
    return [
      median(chosen.map(({ baton }) => baton)),
      median(chosen.map(({ floor }) => floor)),
    ] as const;
  };
  const crowd = (run: typeof onFloor) =>
    timed(() => Promise.all(Array.from({ length: AT_ONCE }, (_, at) => run(`crowd-${at}`))));
  return [
    { ...ratio("Run in a warm session, median", ...medians(true)), target: "at most 3 times" },
    ratio("Run in a new session, median", ...medians(false)),
    ratio(
      `${AT_ONCE} new sessions at once, time for all`,
      await crowd(onBaton),
      await crowd(onFloor),
    ),
  ];
}

function ratio(figure: string, baton: number, floor: number): Figure {
  const times = (baton / floor).toFixed(1);
  return {
    figure,
    value: `${baton.toFixed(0)} ms, ${times} times the floor's ${floor.toFixed(0)} ms`,
  };
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}
