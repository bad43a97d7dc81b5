import path from "node:path";
import { html, raw } from "hono/html";
import { clipEnd } from "../../src/api/text.ts";
import { count } from "../terminal.ts";
import { cellsOf, MEASURES, notesOf } from "./figures.ts";
import { barPlot, type Markup, scorePlot, tradeOffPlot } from "./plots.ts";
import type { Report, ReportedRun } from "./report.ts";

const TASKS_LISTED = 1_000;

const STYLE = `
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; --rule: #8884 }
body { max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
.wide { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .4rem .6rem; border-bottom: 1px solid var(--rule); text-align: right; vertical-align: top; white-space: nowrap }
tr > :first-child { text-align: left; white-space: normal; min-width: 7rem }
.tasks tr > :first-child { width: 100%; min-width: 16rem }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); gap: 1.5rem 2.5rem; margin: 2rem 0 }
figure { margin: 0 } figcaption { font-weight: 600; margin-bottom: .5rem }
svg { fill: currentColor } svg text { fill: CanvasText; font-size: 12px; dominant-baseline: central }
svg path { stroke: currentColor; stroke-width: 2 } svg .grid { stroke: var(--rule); stroke-width: 1 }
summary { cursor: pointer } pre { white-space: pre-wrap; margin: .2rem 0 .6rem; font-size: 13px }
summary small { display: block; margin-left: 1rem; opacity: .75 }
[open] > summary { margin-bottom: .5rem } [open] > summary small { display: none }
.verdict { padding: .7rem 1rem; border-radius: .4rem; background: #8882; font-size: 17px }
.score { display: inline-block; min-width: 2rem; padding: .1rem .4rem; margin-left: .2rem; border-radius: .25rem; color: inherit; text-align: center }
@media (pointer: coarse) { .score { line-height: 41px } summary { min-height: 44px } .tasks tr > :first-child { min-width: 9rem } }`;

type LinkedRun = ReportedRun & { link: string };

/** One file with no script, which links to the console at `url`. `html` escapes all that is put into it. */
export async function pageOf(report: Report, url: string): Promise<string> {
  const { file, agents, tasks, verdict } = report;
  const runs = report.runs.map((run) => ({
    ...run,
    link: `${url}/#/sessions/${encodeURIComponent(run.session)}?run=${encodeURIComponent(run.run)}`,
  }));
  const [header = [], ...rows] = cellsOf(report);
  const byTask = Map.groupBy(runs, (run) => run.task_index);
  const listed = tasks
    .slice(0, TASKS_LISTED)
    .map((task, at) => taskRow(report, task, byTask.get(at) ?? []));
  const title = `Evaluation of ${path.basename(file)}`;
  const page = await html`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title><style>${raw(STYLE)}</style>
<h1>${title}</h1>
${verdict && html`<p class="verdict">${verdict.text}</p>`}
<p>${count(tasks.length, "task")}, ${count(runs.length, "run")}. Turns, tokens, cost and time are means for a run, without the judge.
A run has no score when something other than the agent failed, and then counts in no mean.</p>
<div class="wide"><table><tr>${header.map((cell) => html`<th>${cell}</th>`)}</tr>
${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</table></div>
${notesOf(report).map((note) => html`<p>${note}</p>`)}
<div class="plots">${scorePlot(agents)}${tradeOffPlot(agents)}${MEASURES.map((measure) => barPlot(agents, measure))}</div>
<h2>${tasks.length > TASKS_LISTED ? `The first ${count(TASKS_LISTED, "task")}` : "Tasks"}</h2>
<p>A score opens its run in the console. A task opens to show the answers.</p>
<div class="wide"><table class="tasks"><tr><th>Task</th>${agents.map(({ agent }) => html`<th>${agent}</th>`)}</tr>
${listed}</table></div>
</html>
`;
  return page.toString();
}

function taskRow(
  { agents }: Report,
  { id, input, expected }: Report["tasks"][number],
  runs: LinkedRun[],
): Markup {
  const scores = agents.map(
    ({ agent }) => html`<td>${runs.filter((run) => run.agent === agent).map(badge)}</td>`,
  );
  return html`<tr><td><details><summary>${clipEnd(input, 110)}<small>Expected: ${clipEnd(expected, 110)}</small></summary>
<b>Task ${id}</b><pre>${input}</pre><b>Expected</b><pre>${expected}</pre>${runs.map(account)}</details></td>${scores}</tr>\n`;
}

function badge({ score, agent, link }: LinkedRun): Markup {
  const colour = score === null ? "#8883" : `hsl(${Math.round(130 * score)} 70% 45% / .25)`;
  return html`<a class="score" href="${link}" title="Open this run of ${agent}" style="background: ${colour}">${score === null ? "none" : Math.round(100 * score)}</a>`;
}

function account({ agent, link, output, error, reward }: LinkedRun): Markup {
  const lines = [
    output,
    reward?.found && `Taken as the answer: ${reward.found}`,
    reward?.error?.message ?? reward?.reason ?? error?.message,
    ...(reward?.criteria ?? []).map(({ name, score, reason }) => `${name}: ${score}. ${reason}`),
  ];
  return html`<b>${agent}</b> <a href="${link}">Open the run</a><pre>${lines.filter(Boolean).join("\n")}</pre>`;
}
