import type { CatalogSize } from "../../src/api/catalog-size.ts";
import { count, short, whole } from "../format.ts";
import type { Turn } from "./views.ts";

const MOST_TURNS = 40;
const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [272, 132, 32, 6, 114];

/** The measured context, and the definitions that were not in it, at the catalog's mean size. */
function withEverything({ tokens, loaded }: Turn, size: CatalogSize): number {
  const absent = Math.max(0, 1 - loaded / size.tools);
  return tokens + Math.round(size.estimated_tokens * absent);
}

function roundedUp(number: number): number {
  const unit = 10 ** Math.floor(Math.log10(number)) / 2;
  return Math.ceil(number / unit) * unit;
}

export function ContextPlot({ turns, size }: { turns: Turn[]; size?: CatalogSize }) {
  const catalog = size && size.tools > 0 && size.loading !== "eager" ? size : undefined;
  const first = Math.max(0, turns.length - MOST_TURNS);
  const bars = turns.slice(first).map((turn, at) => ({
    number: first + at + 1,
    used: turn.tokens,
    all: catalog ? withEverything(turn, catalog) : turn.tokens,
  }));
  const last = bars.at(-1);
  if (!last) return null;
  const top = roundedUp(Math.max(...bars.map(({ all }) => all)));
  const y = (tokens: number) => BOTTOM - (tokens / top) * (BOTTOM - TOP);
  const pitch = (WIDTH - LEFT) / Math.max(bars.length, 3);
  const width = Math.min(28, pitch * 0.7);
  const labelled = Math.ceil(bars.length / 8);
  const told = ({ number, used, all }: typeof last) =>
    `Turn ${number}: ${whole(used)} tokens${catalog ? `, or about ${short(all)} with every tool` : ""}`;
  return (
    <figure class="plot">
      <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={told(last)}>
        {[0, top / 2, top].map((tokens) => (
          <g>
            <line x1={LEFT} x2={WIDTH} y1={y(tokens)} y2={y(tokens)} />
            <text x={LEFT - 6} y={y(tokens) + 3} text-anchor="end">
              {short(tokens)}
            </text>
          </g>
        ))}
        {bars.map((bar, at) => {
          const x = LEFT + pitch * (at + 0.5) - width / 2;
          const box = (tokens: number) => ({ x, width, y: y(tokens), height: BOTTOM - y(tokens) });
          return (
            <g key={bar.number}>
              <title>{told(bar)}</title>
              {catalog && <rect class="estimate" rx="2" {...box(bar.all)} />}
              <rect class="measured" rx="2" {...box(bar.used)} />
              {at % labelled === 0 && (
                <text x={x + width / 2} y={HEIGHT - 4} text-anchor="middle">
                  {bar.number}
                </text>
              )}
            </g>
          );
        })}
      </svg>
      <figcaption>
        <dl class="facts">
          <dt class="key measured">Tokens in the last turn</dt>
          <dd>{whole(last.used)}</dd>
          {catalog && <dt class="key estimate">With every tool, estimated</dt>}
          {catalog && <dd>≈ {short(last.all)}</dd>}
        </dl>
        {size && (
          <p class="muted small">
            This agent can reach {count(size.tools, "tool")} on {count(size.servers, "server")}
            {size.loading === "eager" ? ", and loads them all." : "."}
          </p>
        )}
      </figcaption>
    </figure>
  );
}
