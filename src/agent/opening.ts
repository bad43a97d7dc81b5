import { createHash } from "node:crypto";
import { paragraphs } from "../api/text.ts";
import type { Loader } from "../loader/loader.ts";
import { Parameters } from "../loader/schemas/parameters.ts";
import type { Offer, OfferedTool } from "../loader/text/offer.ts";
import { signatureLine } from "../loader/text/signatures.ts";
import type { Message } from "../models/chat.ts";
import { imageParts } from "../runs/files/images.ts";
import type { ConversationChange } from "../runs/journal/journal.ts";
import { outputSchemaOf } from "../runs/output/typed-output.ts";
import { situationOf, todayOf } from "../runs/situation/situation.ts";
import { notesText } from "./built-ins/memory.ts";
import { extraBuiltIns } from "./built-ins/registry.ts";
import { type AgentContext, policyEndpoint } from "./context.ts";
import { catchUp } from "./earlier-runs.ts";
import { allowingFiles, noteOnFiles } from "./files/task.ts";
import { type LibraryOffer, TASK_KEY } from "./keys.ts";
import { offerLibrary } from "./library/offer.ts";
import { signaturesOf } from "./library/skill-cards.ts";

/** With the rest of the system prompt, under 6,000 bytes in a large catalog. */
const INDEX_BYTES = { plain: 3500, withExamples: 1500, besideSignatures: 500 };
const LATER_INDEX_BYTES = 800;
/** So a whole catalog takes about a fifth of the context at most. */
const CATALOG_BYTES_PER_TOKEN = 0.75;

/** Adds the run's task to the conversation, and a system prompt if it needs a new one. */
export async function openTask(context: AgentContext): Promise<void> {
  const { effects, mode, prompts } = context;
  const library = await offerLibrary(context);
  await effects.step(TASK_KEY, async () => {
    const listed = effects.files.list();
    const note = await noteOnFiles(context);
    const files = note ? listed : undefined;
    const { text: task, ...change } = await renderTask(context, library, note !== "");
    const schema = outputSchemaOf(effects.settings);
    const text = paragraphs(task, note, schema && prompts.output.format(schema));
    const message: Message = { role: "user", content: text, ...imageParts(effects.files.attached) };
    const add = [...(await catchUp(context)), message];
    const told = mode.opensWith === "offer" ? change.told : undefined;
    return {
      event: { type: "prompt.extended", turn: 1 },
      detail: told || note || schema ? { text, told, files } : undefined,
      conversation: { ...change, add, opensTask: true },
    };
  });
}

type Rendered = Omit<ConversationChange, "add"> & { text: string };

async function renderTask(
  context: AgentContext,
  library: LibraryOffer | undefined,
  hasFiles: boolean,
): Promise<Rendered> {
  const { effects, agent, prompts } = context;
  const { conversation, input, settings } = effects;
  const loader = await context.loader();
  const { skills = [], turns = [], close } = library ?? {};
  const learnt = skills.length + turns.length > 0 ? [skills, turns, close] : [];
  // In the system prompt, a context that was replaced and a note that was deleted leave no trace.
  const situation = paragraphs(situationOf(prompts.situation, settings), await notesText(context));
  const fingerprint = createHash("sha256")
    .update(
      JSON.stringify([agent, settings.catalogVersion, ...learnt, ...(hasFiles ? ["files"] : [])]),
    )
    .update(situation)
    .digest("base64url");
  const rendered =
    conversation.system?.fingerprint === fingerprint
      ? await laterTask(context, loader, close)
      : await firstTask(context, loader, fingerprint, situation, library);
  if (hasFiles && rendered.system)
    rendered.system.messages = allowingFiles(context, rendered.system.messages);
  const match = context.mode.examples ? await loader.likeliestServer(input) : undefined;
  if (match === undefined) return rendered;
  return { ...rendered, text: prompts.taskWithMatch(rendered.text, match) };
}

async function firstTask(
  context: AgentContext,
  loader: Loader,
  fingerprint: string,
  situation: string,
  library?: LibraryOffer,
): Promise<Rendered> {
  const { effects, prompts } = context;
  const today = todayOf(effects.record);
  const { skills = [], turns = [], tools = [], close = false } = library ?? {};
  const found = await offerOf(context, loader, [], close);
  const { text: index, shown, complete } = await indexOf(context, loader, found, close);
  const listed = context.mode.calling === "code" ? signaturesOf(context, skills) : "";
  const offer =
    found && listed
      ? {
          ...found,
          signatures: lines(found.signatures, listed),
          complete: found.complete && found.tools.length > 0,
        }
      : found;
  const defined = listed && !offer ? lines(prompts.library.defined, listed) : "";
  const system = prompts.system(withBuiltIns(context, paragraphs(defined, situation)), {
    index,
    today,
    offer,
  });
  const messages = [...system, ...turns];
  const told = { today, tools: [...tools, ...(offer?.tools ?? [])] };
  // Earlier tasks told earlier times, and they come after the system prompt.
  const isStale = effects.settings.timezone && effects.conversation.messages.length > 0;
  const text = isStale ? prompts.laterTask(effects.input, { today }) : effects.input;
  return { text, system: { messages, fingerprint, shown, complete, told } };
}

/** A model that writes Python reads of any extra built-ins before its instructions, and `after` follows those. */
function withBuiltIns(context: AgentContext, after: string): AgentContext["agent"] {
  const { agent, mode } = context;
  const signatures = (mode.calling === "code" ? extraBuiltIns(context) : []).map(
    ({ definition: { name, description, parameters } }) => {
      const callable = { callee: name, description, parameters: new Parameters(parameters) };
      return `${signatureLine(callable, "name")}\n  # ${description}`;
    },
  );
  if (signatures.length === 0 && !after) return agent;
  return { ...agent, instructions: paragraphs(signatures.join("\n"), agent.instructions, after) };
}

const lines = (...parts: string[]) => parts.filter(Boolean).join("\n");

/** A skill that is `close` takes the tools' place: they would only slow a small model, and distract it. */
function offerOf(context: AgentContext, loader: Loader, before: OfferedTool[], close = false) {
  if (context.mode.opensWith !== "offer") return undefined;
  if (close) return { signatures: "", tools: [], complete: false };
  const roomBytes = policyEndpoint(context).context_tokens * CATALOG_BYTES_PER_TOKEN;
  return loader.offer({ before, roomBytes });
}

async function indexOf(
  { mode, effects }: AgentContext,
  loader: Loader,
  offer: Offer | undefined,
  close: boolean,
) {
  const whole = (text: string) => ({ text, shown: [], complete: true });
  if (mode.opensWith === "everything") return whole((await loader.everything()).text);
  if (!offer) {
    const bytes = INDEX_BYTES[mode.examples ? "withExamples" : "plain"];
    return loader.index(effects.input, { bytes });
  }
  // Beside signatures, a list of servers mostly distracts. It is there if it is short and whole.
  if (offer.complete || close) return whole("");
  if (offer.tools.length > 0) return whole(await loader.shortIndex(INDEX_BYTES.besideSignatures));
  return whole((await loader.index(effects.input, { bytes: INDEX_BYTES.withExamples })).text);
}

async function laterTask(
  context: AgentContext,
  loader: Loader,
  close?: boolean,
): Promise<Rendered> {
  const { effects, mode, prompts } = context;
  const { conversation, input } = effects;
  const today = todayOf(effects.record);
  const offer = await offerOf(context, loader, [...conversation.offered.values()], close);
  const task = prompts.laterTask(input, {
    today: today === conversation.today ? undefined : today,
    signatures: mode.calling === "code" ? offer?.signatures : undefined,
  });
  const told = { today, tools: offer?.tools ?? [] };
  if (conversation.system?.complete) return { text: task, told };
  const except = [...conversation.shown];
  const { text, shown } = await loader.index(input, { bytes: LATER_INDEX_BYTES, except });
  return { text: text ? prompts.taskWithServers(task, text) : task, shown, told };
}
