import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import type { Command } from "commander";
import { points } from "../../cli/format.ts";
import { JUDGES, type JudgeName, judgeNames } from "../../cli/judge/names.ts";
import { areaText, type JudgeReport, uncachedTokens } from "../../cli/judge/report.ts";
import type { Separation } from "../../cli/judge/roc.ts";
import type { ModelServer } from "../../cli/model/serve.ts";
import { wholeNumber } from "../../cli/options.ts";
import { keepReplies, type Upstream } from "../../cli/replies/proxy.ts";
import { ROOT } from "../../cli/root.ts";
import { Baton } from "../../client/index.ts";
import { startBaton } from "../../test/support/baton.ts";
import type { Figure } from "../figure.ts";
import { NOW } from "../quality/workbench/tools.ts";
import { lineOf, sampleRuns } from "./sample.ts";

const DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B";

export interface JudgeOptions {
  data: string;
  split?: string;
  runs?: number;
  judges?: JudgeName[];
  concurrency?: number;
  endpoint?: string;
  model?: string;
  threads?: number;
  replies: string;
  replay?: boolean;
}

export function addJudgeOptions(command: Command): Command {
  return command
    .option("--judges <names>", `judge: some of ${JUDGES.join(",")}`, judgeNames)
    .option("--concurrency <count>", "judge, learn: runs at once (default: 1)", wholeNumber(1, 256))
    .option(
      "--endpoint <url>",
      "judge, learn: where the model is served (key: BATON_ENDPOINT_KEY)",
    );
}

/** `baton judge` with a real model, on WorkBench's recorded runs. */
export async function measureJudges(options: JudgeOptions): Promise<Figure[]> {
  const { split = "test", runs = 120, judges = JUDGES, concurrency = 1 } = options;
  const { model = DEFAULT_MODEL, threads, endpoint } = options;
  const lines = sampleRuns(options.data, split, runs).map((run) => JSON.stringify(lineOf(run)));
  const name = path.basename(model, ".gguf");
  let server: ModelServer | undefined;
  const start = async (): Promise<Upstream> => {
    if (endpoint) return { base_url: endpoint, api_key: process.env.BATON_ENDPOINT_KEY };
    const { serveModel } = await import("../../cli/model/serve.ts");
    server = await serveModel({ model, threads, now: NOW });
    return server.endpoint;
  };
  const proxy = await keepReplies({
    file: path.join(options.replies, `judge-${name}.jsonl`),
    setting: NOW,
    start: options.replay ? undefined : start,
  });
  const worker = await startBaton();
  const folder = mkdtempSync(path.join(tmpdir(), "baton-judge-"));
  try {
    const { key } = await worker.createTenant();
    await new Baton({ url: worker.url, key }).endpoints.put("judge", {
      ...proxy.address,
      model: name,
      context_tokens: 16_384,
      max_output_tokens: 512,
      constrained_decoding: "llama.cpp",
      parameters: { temperature: 0 },
      // Starting the model may mean downloading it.
      timeout_seconds: 900,
    });
    writeFileSync(path.join(folder, "runs.jsonl"), `${lines.join("\n")}\n`);
    const words = `judge runs.jsonl --judge judge --json --judges ${judges.join(",")} --limit ${runs} --concurrency ${concurrency}`;
    const command = spawn(process.execPath, [path.join(ROOT, "cli/main.ts"), ...words.split(" ")], {
      cwd: folder,
      env: { ...process.env, BATON_URL: worker.url, BATON_KEY: key },
      stdio: ["ignore", "pipe", "inherit"],
    });
    const [report, [status]] = await Promise.all([text(command.stdout), once(command, "close")]);
    if (status !== 0) throw new Error("baton judge failed. The replies so far are kept.");
    return figuresOf(`WorkBench ${split}, ${runs} recorded runs`, name, JSON.parse(report));
  } finally {
    await Promise.all([worker.close(), proxy.close()]);
    await server?.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

function figuresOf(sample: string, model: string, { judges, baseline }: JudgeReport): Figure[] {
  const shown = (separation: Separation | null) =>
    `${areaText(separation)}, ${points(separation?.ties ?? 0)}% ties`;
  return [
    ...judges.map(({ judge, separation, unscored, usage }) => ({
      figure: `${sample}: area under the ROC curve of ${model}, ${judge}`,
      value: `${shown(separation)}, ${unscored} unscored, ${uncachedTokens(usage)} uncached tokens`,
      target: "At least 0.75",
    })),
    {
      figure: `${sample}: the same of preferring ${baseline.prefers} calls`,
      value: shown(baseline.separation),
    },
  ];
}
