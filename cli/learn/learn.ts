import { existsSync } from "node:fs";
import path from "node:path";
import { writeFileSync } from "atomically";
import { Baton } from "../../client/index.ts";
import type { ToolAgent } from "../../src/api/agents.ts";
import { addressOf, type ConnectionOptions, connect } from "../connection.ts";
import { CliError, reasonOf } from "../errors.ts";
import { forEach } from "../eval/batch.ts";
import { spent } from "../eval/figures.ts";
import { mustRunAlone } from "../eval/isolation.ts";
import { DENIAL } from "../eval/trial.ts";
import { points } from "../format.ts";
import { exportRuns } from "../logs/export.ts";
import { count, print, printJson, table, tell } from "../terminal.ts";
import { briefer } from "./briefing.ts";
import { Episodes } from "./episodes.ts";
import { openFolder, saveLessons, saveSetAside, saveSolved } from "./folder.ts";
import { divide, group } from "./kinds.ts";
import { type Workshop, type Written, writeLesson } from "./lessons.ts";
import { canBeChecked, gather, type Kind, type KnownTask, type Sources } from "./material.ts";
import type { Notebook } from "./notebook.ts";
import { reportOf, reportText } from "./report.ts";
import { Staging } from "./staging.ts";
import { Teacher } from "./teacher.ts";
import { type TrialOptions, tryLessons } from "./trials.ts";

interface Options extends ConnectionOptions, Sources, TrialOptions {
  teacher: string;
  from?: string[];
  since?: string;
  until?: string;
  rounds: number;
  stopAfter?: "grouping" | "writing";
  out?: string;
  fresh?: boolean;
  json?: boolean;
}

/** Groups tasks by kind, has a lesson written for each, and keeps those that help the small model. */
export async function learn(files: string[], options: Options): Promise<void> {
  // After Ctrl-C nothing more is sent. A run that began as its lessons were cleared would mislead.
  const interrupted = new AbortController();
  const baton = new Baton({
    ...addressOf(options),
    fetch: (url, init) => (interrupted.signal.aborted ? new Promise(() => {}) : fetch(url, init)),
  });
  const agent = await baton.agents.get(options.agent);
  if (agent.kind !== "tools")
    throw new CliError(`"${agent.name}" is a conductor. Name a tool agent.`);
  await baton.endpoints.get(options.teacher);
  if (options.judge) await baton.endpoints.get(options.judge);
  const folder = options.out ?? path.join("learned", agent.name);
  const { results, notebook, id } = await openFolder(folder, options.fresh);
  const tasks = gather([...files, ...(await fetchRuns(folder, notebook, options))], options);
  const staging = new Staging(baton, agent, id);
  const oneAtATime = tasks.some((task) => mustRunAlone(task, options));
  if (oneAtATime && options.concurrency > 1) {
    tell("Runs go one at a time. If the setup makes a world for each, give --independent.");
  }
  const shop: Workshop = {
    teacher: new Teacher(baton, notebook, staging.teacher, options.teacher),
    episodes: new Episodes(baton, staging.tester, options, oneAtATime),
    staging,
    notebook,
    rounds: options.rounds,
    setting: [agent.servers, agent.approve, agent.allow, options.approve, options.assumeReadOnly],
  };

  async function writeAll(kinds: Kind[]): Promise<Written[]> {
    const brief = await briefer(baton, agent as ToolAgent, kinds, shop);
    const written: Written[] = [];
    const batch = { label: "kinds written", concurrency: options.concurrency };
    await forEach([...kinds.entries()], batch, async ([at, kind]) => {
      written[at] = await writeLesson(shop, await brief(kind));
    });
    const faults = written.flatMap(({ fault }) => fault ?? []);
    if (faults.length > 0) {
      tell(
        `${count(faults.length, "kind")} lacked a reply. The same command asks again. ${faults[0]}`,
      );
    }
    for (const { kind, lesson, setback } of written) {
      if (!lesson && setback) tell(`${kind.name} has no lesson. ${setback}`);
    }
    if (!options.approve && written.some(({ setback }) => setback?.includes(DENIAL))) {
      tell("Calls that need approval were denied. Give --approve to allow them.");
    }
    return written;
  }

  let failure: string | undefined;
  await whileStaged(new Staging(connect(options), agent, id), folder, interrupted, async () => {
    await staging.open(options.teacher);
    const kinds = await findKinds(tasks, shop);
    saveSetAside(folder, kinds);
    if (options.stopAfter === "grouping") return print(kindsText(kinds));
    const written = await writeAll(kinds);
    if (options.stopAfter === "writing") return print(writtenText(written, shop.teacher));

    const tried = await tryLessons(baton, results, staging, written, options);
    const report = reportOf(agent.name, tried, shop.teacher.usage);
    writeFileSync(path.join(folder, "report.json"), `${JSON.stringify(report, null, 2)}\n`);
    const kept = tried.filter((one) => one.kept);
    saveSolved(folder, kept);
    const file = saveLessons(folder, agent.name, tried);
    if (options.json) printJson(report);
    else print(reportText(report));
    if (kept.length === 0) {
      failure = written.some(({ lesson }) => lesson)
        ? "No lesson made the agent better, so none was kept."
        : "The teacher wrote no lesson that works. The same command reuses its replies, and --fresh asks again.";
      return;
    }
    tell(
      `Kept ${count(kept.length, "lesson")} of ${kinds.length}. None is live. Read them in ${folder}, and then:`,
    );
    tell(`  baton apply ${file}`);
  });
  if (failure) throw new CliError(failure);
}

/** They are fetched once, since with a run more or less the teacher would be paid again. */
async function fetchRuns(folder: string, notebook: Notebook, options: Options): Promise<string[]> {
  const { from, since, until, minScore } = options;
  if (!from && (since ?? until))
    throw new CliError("--since and --until need --from, with an agent.");
  if (!from) return [];
  const out = path.join(folder, "past-runs.jsonl");
  const wanted = JSON.stringify([from.toSorted(), minScore, since, until]);
  if (existsSync(out) && notebook.read("fetched") === wanted) {
    tell(`Going on with the runs in ${out}. For newer ones, give --fresh.`);
  } else {
    const which = { ...options, agent: from, ungraded: true, out };
    await exportRuns(undefined, which, "Their data is theirs alone.");
    notebook.write("fetched", wanted);
  }
  return [out];
}

async function findKinds(
  tasks: KnownTask[],
  { teacher, staging, notebook }: Workshop,
): Promise<Kind[]> {
  tell(`Grouping ${count(tasks.length, "task")} by kind.`);
  const groups = [...(await group(tasks, teacher))].filter(([, own]) => own.length > 1);
  const usable = groups.filter(([, own]) => canBeChecked(own));
  if (usable.length < groups.length) {
    const skipped = count(groups.length - usable.length, "kind");
    tell(`Left out ${skipped} whose past runs changed nothing. --judge would check their answers.`);
  }
  const given = usable.map(([name]) => name);
  const names = await notebook.once(["names", given], async () =>
    freeNames(
      given,
      (await staging.liveSkills()).map(({ name }) => name),
    ),
  );
  const kinds = usable.map(([name, own], at) => divide(names[at] ?? name, own));
  if (kinds.length === 0)
    throw new CliError("No kind has two tasks that can be checked. Give more tasks.");
  const placed = kinds.reduce((sum, { size }) => sum + size, 0);
  tell(`Found ${count(kinds.length, "kind")}, with ${placed} of the tasks.`);
  return kinds;
}

/** A live skill is never replaced. Letter case is ignored, as the names of files may ignore it. */
function freeNames(wanted: string[], live: string[]): string[] {
  const taken = new Set(live.map((name) => name.toLowerCase()));
  return wanted.map((name) => {
    let free = name;
    for (let number = 2; taken.has(free.toLowerCase()); number++) {
      free = `${name.slice(0, 58).replace(/_$/, "")}_${number}`;
    }
    taken.add(free.toLowerCase());
    return free;
  });
}

/** Clears the staging however `work` ends, also at Ctrl-C. */
async function whileStaged(
  staging: Staging,
  folder: string,
  interrupted: AbortController,
  work: () => Promise<void>,
): Promise<void> {
  const clear = () =>
    staging
      .clear()
      .catch((error) => tell(`The next command will remove the trial agents: ${reasonOf(error)}`));
  const stopped = `What was done is kept in ${folder}, and the same command goes on from there.`;
  const interrupt = () => {
    interrupted.abort();
    tell(`\nStopping. ${stopped}`);
    void clear().then(() => process.exit(130));
  };
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
  try {
    await work();
  } catch (error) {
    tell(stopped);
    throw error;
  } finally {
    await clear();
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
  }
}

function kindsText(kinds: Kind[]): string {
  const rows = kinds.map(({ name, size, shown, setAside }) => [
    name,
    ...[size, shown.length, setAside.length].map(String),
  ]);
  return table([["Kind", "Tasks", "Shown", "Set aside"], ...rows], 1);
}

function writtenText(written: Written[], { usage }: Teacher): string {
  const rows = written.map(({ kind, rounds, score, fault }) => [
    kind.name,
    String(rounds),
    points(score),
    fault ? "lacks a reply" : "",
  ]);
  return `${table([["Kind", "Rounds", "Shown %", ""], ...rows], 1)}\n\nThe teacher used ${spent(usage)}.`;
}
