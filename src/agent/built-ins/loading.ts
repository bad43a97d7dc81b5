// The built-ins that find and load tools. What a model sees of them is part of prompt version 1.
import * as z from "zod";
import type { Loaded, Mistake } from "../../loader/loader.ts";
import { rejection } from "../../runs/effects/call.ts";
import type { Entry } from "../../runs/journal/journal.ts";
import type { ActionResult, CallResult } from "../../runs/journal/keys.ts";
import type { AgentContext } from "../context.ts";
import { searchSkills } from "../library/skill-cards.ts";
import { builtIn } from "./built-in.ts";

const Name = z.string().max(1_000);

export const searchTools = builtIn({
  name: "search_tools",
  description: "Finds tools on any server.",
  parameters: z.object({ query: z.string().max(10_000) }),
  offered: ({ mode }) => mode.opensWith !== "everything",
  loading: {},
  async run(context, { query }) {
    const { mode, effects, loader } = context;
    const signatures = mode.opensWith === "offer";
    const { text, matches } = await (await loader()).search(query, { signatures });
    for (const [server, found] of signatures ? Map.groupBy(matches, ({ server }) => server) : []) {
      const tools = found.map(({ tool }) => tool);
      effects.emit({ event: { type: "tools.loaded", server, tools } });
    }
    const skills = await searchSkills(context, query);
    const shown = [skills, (!skills || matches.length > 0) && text].filter(Boolean).join("\n");
    const names = matches.map(({ server, tool }) => ({ server, tool }));
    return {
      event: { type: "tools.searched", query, matches: names },
      detail: { value: matches, shown },
    };
  },
});

export const loadServer = builtIn({
  name: "load_server",
  description: "Opens a server, and shows its tools.",
  parameters: z.object({ server: Name, page: z.int().default(1) }),
  offered: searchTools.offered,
  loading: { keywords: { server: "name" } },
  async run({ mode, effects, loader }, { server, page }) {
    const signatures = mode.serverShows !== "names";
    const loaded = await (mode.serverShows === "best signatures"
      ? (await loader()).openServerForTask(server, page)
      : (await loader()).openServer(server, { page, signatures }));
    if ("error" in loaded) return refused(loaded, server);
    const event = { type: "server.loaded" as const, server: loaded.server };
    if (!signatures) return { event, detail: resultOf(loaded) };
    effects.emit({ event });
    return toolsLoaded(loaded);
  },
});

export const loadTools = builtIn({
  name: "load_tools",
  description: "Makes some of a server's tools callable.",
  // No tools means all of them, but a model is asked to choose.
  parameters: z
    .object({ server: Name, tools: z.array(Name).max(1_000).default([]) })
    .meta({ required: ["server", "tools"] }),
  offered: ({ mode }) => mode.serverShows !== "all signatures",
  loading: { keywords: { tools: "names" } },
  async run(context, { server, tools }) {
    const loaded = await (await context.loader()).loadTools(server, tools);
    if ("error" in loaded) return refused(loaded, server);
    loadOnUse(context, loaded.server);
    return toolsLoaded(loaded);
  },
});

/** Records as loaded what the model used without loading it. */
export function loadOnUse({ effects, mode }: AgentContext, server: string, tool?: string): void {
  if (mode.opensWith === "everything") return;
  const { conversation } = effects;
  if (!conversation.loaded.has(server)) {
    effects.emit({ event: { type: "server.loaded", server, on_use: true } });
  }
  if (tool !== undefined && !conversation.loaded.get(server)?.has(tool)) {
    effects.emit({ event: { type: "tools.loaded", server, tools: [tool], on_use: true } });
  }
}

export function refused({ error }: Mistake, server: string, tool?: string): Entry<CallResult> {
  return rejection("invalid_call", error, { server, tool });
}

function toolsLoaded(loaded: Loaded): Entry<ActionResult> {
  const { server, tools } = loaded;
  return { event: { type: "tools.loaded", server, tools }, detail: resultOf(loaded) };
}

function resultOf({ server, alias, text }: Loaded): ActionResult {
  return { value: { server, alias }, shown: text };
}
