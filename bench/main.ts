import { existsSync } from "node:fs";
import { cpus } from "node:os";
import path from "node:path";
import { Argument, Command, InvalidArgumentError } from "commander";
import { measureAdmissions } from "./admissions.ts";
import { measureCommits } from "./commits.ts";
import { measureConductor } from "./conductor.ts";
import { measureLiveConductor, readGsm8k } from "./conductors/gsm8k.ts";
import { measureMmluPro, readQuestions } from "./conductors/mmlu-pro.ts";
import { measureConformance } from "./conformance-suite.ts";
import { type Figures, printFigure } from "./figure.ts";
import { measureGrowth } from "./growth.ts";
import { measureSoak } from "./interpreter/soak.ts";
import { measureInterpreter } from "./interpreter.ts";
import { addJudgeOptions, measureJudges } from "./judge/measure.ts";
import { measureKills } from "./kills.ts";
import { measureLatency } from "./latency.ts";
import { addLearnOptions, type LearnOptions, measureLearning } from "./learn/measure.ts";
import { measureMath } from "./math-verify.ts";
import { measurePlans } from "./plans.ts";
import { measurePrompts } from "./prompts.ts";
import { addQualityOptions, measureQuality } from "./quality/measure.ts";
import { measureWorkbenchReplay } from "./quality/workbench/replay.ts";
import { measureRows } from "./rows.ts";
import { measureRunSearch } from "./run-search.ts";
import { measureShop } from "./shop.ts";
import { measureTenants } from "./tenants.ts";

interface Options extends LearnOptions {
  only?: string;
  peer: boolean;
  python: string;
  runs: number;
  practice?: boolean;
}

/** An option's value, unless that is the default, which is another benchmark's. */
const given = <Name extends keyof Options>(name: Name): Options[Name] | undefined =>
  command.getOptionValueSource(name) === "default" ? undefined : command.getOptionValue(name);

const BENCHMARKS: Record<string, (options: Options) => Figures | Promise<Figures>> = {
  prompts: ({ data, only }) => measurePrompts(data, only),
  latency: measureLatency,
  growth: ({ only }) => measureGrowth(only),
  admissions: () => measureAdmissions(),
  tenants: ({ only }) => measureTenants(only),
  interpreter: ({ only }) => measureInterpreter(only),
  soak: measureSoak,
  conductor: measureConductor,
  rows: measureRows,
  commits: measureCommits,
  "run-search": measureRunSearch,
  kills: () => measureKills({ runs: 1000, kills: 50, seed: 1 }),
  math: ({ data, python }) => measureMath(data, python),
  conformance: ({ only }) => measureConformance(only),
  shop: ({ model, practice, transcripts = false }) =>
    measureShop({
      set: practice ? "practice" : "fresh",
      startArguments: model ? ["--model", existsSync(model) ? path.resolve(model) : model] : [],
      transcripts,
    }),
  plans: ({ data, model }) => measurePlans(data, model),
  quality: measureQuality,
  learn: measureLearning,
  judge: (options) => measureJudges({ ...options, split: given("split"), runs: given("runs") }),
  "mmlu-pro": ({ data, split, concurrency }) =>
    measureMmluPro(readQuestions(data, split), concurrency),
  "gsm8k-conductor": (options) =>
    measureLiveConductor(readGsm8k(options.data).slice(0, count(options.tasks)), options),
  "workbench-replay": ({ data }) => measureWorkbenchReplay(data),
};
/** The rest take minutes each, or need a model or other tools. */
const QUICK = ["prompts", "latency", "conductor", "rows", "commits"];

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(text);
}

const command = new Command("npm run bench --")
  .addArgument(new Argument("[benchmarks...]").choices(Object.keys(BENCHMARKS)).default(QUICK))
  .option(
    "--data <folder>",
    "holds livemcpbench/, bfcl/, workbench/, gsm8k/, mmlu-pro/ and math500/",
    path.resolve(import.meta.dirname, "../../shared/data"),
  )
  .option(
    "--model <name>",
    "the local model for quality, judge, learn, shop and plans, as npm start takes it",
  )
  .option(
    "--only <part>",
    "prompts, latency, growth, tenants, interpreter, conformance, gsm8k-conductor: only the parts whose name holds this",
  )
  .option(
    "--runs <count>",
    "latency: how many runs each side makes in turn; judge: runs to judge (120)",
    count,
    420,
  )
  .option("--no-peer", "latency: neither install nor measure the peer")
  .option("--python <command>", "math: a Python that has math-verify", "python3")
  .option("--practice", "shop: the tasks that the prompts were improved on")
  .option("--transcripts", "quality, learn, shop: print every reply and output");

await addLearnOptions(addJudgeOptions(addQualityOptions(command)))
  .action(async (names: string[], options: Options) => {
    console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.version}\n`);
    console.log("| Figure | Measured | Target |\n|---|---|---|");
    for (const name of names)
      for await (const figure of (await BENCHMARKS[name]?.(options)) ?? []) printFigure(figure);
  })
  .parseAsync();
