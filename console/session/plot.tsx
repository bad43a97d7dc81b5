import type { CatalogSize } from "../../src/api/catalog-size.ts";
import { count, short, whole } from "../format.ts";
import { Bars } from "../parts/bars.tsx";
import type { Turn } from "./views.ts";

const MOST_TURNS = 40;

/** The measured context, and the definitions that were not in it, at the catalog's mean size. */
function withEverything({ tokens, loaded }: Turn, size: CatalogSize): number {
  const absent = Math.max(0, 1 - loaded / size.tools);
  return tokens + Math.round(size.estimated_tokens * absent);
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
  const told = ({ number, used, all }: typeof last) =>
    `Turn ${number}: ${whole(used)} tokens${catalog ? `, or about ${short(all)} with every tool` : ""}`;
  return (
    <figure class="plot">
      <Bars
        label={told(last)}
        bars={bars.map((bar) => ({
          tick: String(bar.number),
          told: told(bar),
          values: [catalog ? bar.all : null, bar.used],
        }))}
        paints={["estimate", "measured"]}
        format={short}
        height={132}
      />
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
