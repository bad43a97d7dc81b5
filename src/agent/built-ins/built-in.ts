import * as z from "zod";
import { simplified } from "../../api/exact-json.ts";
import type { FileRef } from "../../api/files.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import type { Mistake } from "../../loader/loader.ts";
import type { FunctionDefinition } from "../../models/chat.ts";
import { rejection } from "../../runs/effects/call.ts";
import type { Entry } from "../../runs/journal/journal.ts";
import type { ActionKey, ActionResult } from "../../runs/journal/keys.ts";
import type { AgentContext } from "../context.ts";

interface Declaration<Parameters extends z.ZodObject> {
  /** A Python identifier. */
  name: string;
  /** One line, which the model reads. */
  description: string;
  /** In the order in which Python takes them. */
  parameters: Parameters;
  /** Whether an agent has it. That changes the agent's prompt, which a trained policy depends on. */
  offered(context: Pick<AgentContext, "agent" | "mode" | "effects">): boolean;
  /** Whether Python has it even if the model is not told of it. It then yields its name to any other. */
  unlisted?(context: Pick<AgentContext, "agent">): boolean;
  /** It may call `effects.wait`. Anything else that takes time must then go through `effects.work`. */
  waits?: true;
  /**
   * Only for the three that find and load tools. Every agent can call them, each prompt version
   * introduces them in its own words, and tools.py wraps them, to bind servers and to take loose
   * arguments. `keywords` has the parameters that go by another name there.
   */
  loading?: { keywords?: Record<string, string> };
  /** The result is journalled, so a replay does not run this again. A crash in the middle does. */
  run(
    context: AgentContext,
    args: z.output<Parameters>,
    key: ActionKey,
  ): Promise<{ value: Json; files?: FileRef[] } | Mistake | Entry<ActionResult>>;
}

/** A function that Baton itself gives a model, in Python or as a native tool. */
export interface BuiltIn
  extends Pick<Declaration<z.ZodObject>, "name" | "offered" | "unlisted" | "waits" | "loading"> {
  definition: FunctionDefinition;
  /** The JSON Schema of each parameter, in order. */
  parameters: Record<string, JsonObject>;
  /** Checks the arguments, runs it, and returns the entry to journal. */
  call(
    context: AgentContext,
    positional: Json[],
    keywords: JsonObject,
    key: ActionKey,
  ): Promise<Entry<ActionResult>>;
}

export function builtIn<Parameters extends z.ZodObject>(own: Declaration<Parameters>): BuiltIn {
  const { name, description, offered, unlisted, waits, loading } = own;
  const schema = shownSchema(own.parameters);
  const names = Object.keys(own.parameters.shape);
  // The loading functions have always ignored an argument that they do not have.
  const checked = loading ? own.parameters : own.parameters.strict();
  const refuse = (error: string) => rejection("invalid_call", error);
  return {
    name,
    offered,
    unlisted,
    waits,
    loading,
    definition: { name, description, parameters: schema },
    parameters: schema.properties as BuiltIn["parameters"],
    async call(context, positional, keywords, step) {
      const taken = names.slice(0, positional.length);
      if (taken.length < positional.length || taken.some((key) => Object.hasOwn(keywords, key))) {
        return refuse(context.prompts.calls.eachArgumentOnce(name, names));
      }
      const byPosition = Object.fromEntries(taken.map((key, at) => [key, positional[at] as Json]));
      const { data, error } = checked.safeParse(simplified({ ...keywords, ...byPosition }));
      if (error) return refuse(z.prettifyError(error));
      const result = await own.run(context, data as z.output<Parameters>, step);
      if ("event" in result) return result;
      if ("error" in result) return refuse(result.error);
      return { event: { type: "built_in.called", name }, detail: result };
    },
  };
}

/** Limits and defaults cost a small model attention, so it is shown none. */
const UNSHOWN = /^(?:\$schema|default|(?:min|max)(?:imum|Length|Items))$/;

function shownSchema(parameters: z.ZodObject): JsonObject {
  const { $schema: _, ...schema } = z.toJSONSchema(parameters, {
    io: "input",
    override({ jsonSchema }) {
      for (const key of Object.keys(jsonSchema)) if (UNSHOWN.test(key)) delete jsonSchema[key];
    },
  });
  const { type, properties, required = [], ...rest } = JSON.parse(JSON.stringify(schema));
  return { type, properties, required, ...rest };
}
