import { html } from "hono/html";
import { points } from "../format.ts";
import type { MEASURES } from "./figures.ts";
import type { Summary } from "./report.ts";

export type Markup = ReturnType<typeof html>;

/** Okabe and Ito's, which readers with any kind of colour vision can tell apart. */
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const [WIDTH, LABELS, ROW] = [480, 130, 30];

const colourOf = (at: number) => COLOURS[at % COLOURS.length];
/** Variants of an agent tend to differ at the end of their names. */
const nameOf = (agent: string) =>
  agent.length > 16 ? `${agent.slice(0, 7)}…${agent.slice(-8)}` : agent;

function figure(title: string, height: number, marks: unknown): Markup {
  return html`<figure><figcaption>${title}</figcaption>
<svg viewBox="0 0 ${WIDTH} ${height}" role="img" aria-label="${title}">${marks}</svg></figure>`;
}

function rows(agents: Summary[], marks: (summary: Summary) => unknown): Markup[] {
  return agents.map(
    (summary, at) => html`<g transform="translate(0 ${ROW * (at + 0.5)})" color="${colourOf(at)}">
<text x="${LABELS - 10}" text-anchor="end">${nameOf(summary.agent)}</text>${marks(summary)}</g>`,
  );
}

export function scorePlot(agents: Summary[]): Markup {
  const x = (share: number) => LABELS + share * (WIDTH - LABELS - 60);
  const bottom = ROW * agents.length;
  const grid = TICKS.map(
    (tick) =>
      html`<path class="grid" d="M${x(tick)} 0V${bottom}"/><text x="${x(tick)}" y="${bottom + 12}" text-anchor="middle">${100 * tick}%</text>`,
  );
  const marks = rows(
    agents,
    ({ score }) =>
      score &&
      html`<path d="M${x(score.low)} 0H${x(score.high)}"/><circle cx="${x(score.mean)}" r="6"/><text x="${x(score.high) + 12}">${points(score.mean)}</text>`,
  );
  return figure("Score, with its 95% interval", bottom + 24, [grid, marks]);
}

export function barPlot(
  agents: Summary[],
  { name, title, show }: (typeof MEASURES)[number],
): Markup {
  const largest = Math.max(...agents.map((summary) => summary[name] ?? 0)) || 1;
  const marks = rows(agents, ({ [name]: value }) => {
    const length = ((value ?? 0) / largest) * (WIDTH - LABELS - 90);
    return (
      value !== null &&
      html`<rect x="${LABELS}" y="-9" width="${length}" height="18"/><text x="${LABELS + length + 8}">${show(value)}</text>`
    );
  });
  return figure(`${title} for a run`, ROW * agents.length, marks);
}

/** Names are in a legend, since two agents may land on one spot. */
export function tradeOffPlot(agents: Summary[]): Markup {
  const [left, right, top, bottom] = [50, WIDTH - LABELS - 30, 10, 170];
  const largest = Math.max(1, ...agents.map(({ tokens }) => tokens ?? 0));
  const step = 10 ** Math.floor(Math.log10(largest));
  const end = Math.ceil((1.02 * largest) / step) * step;
  const x = (tokens: number) => left + (tokens / end) * (right - left);
  const y = (share: number) => bottom - share * (bottom - top);
  const grid = TICKS.map(
    (
      tick,
    ) => html`<path class="grid" d="M${left} ${y(tick)}H${right}"/><text x="${left - 8}" y="${y(tick)}" text-anchor="end">${100 * tick}%</text>
<text x="${x(tick * end)}" y="${bottom + 16}" text-anchor="middle">${(tick * end).toLocaleString("en")}</text>`,
  );
  const marks = agents.map(({ agent, score, tokens }, at) => {
    const across = x(tokens ?? 0);
    const point =
      score &&
      html`<path d="M${across} ${y(score.low)}V${y(score.high)}"/><circle cx="${across}" cy="${y(score.mean)}" r="6"/>`;
    return html`<g color="${colourOf(at)}">${point}<circle cx="${right + 22}" cy="${top + 20 * at}" r="5"/><text x="${right + 34}" y="${top + 20 * at}">${nameOf(agent)}</text></g>`;
  });
  return figure("Score against tokens for a run", Math.max(bottom + 28, top + 20 * agents.length), [
    grid,
    marks,
  ]);
}
