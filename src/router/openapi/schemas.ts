import * as z from "zod";
import { AgentConfig, ToolAgentConfig } from "../../api/agents.ts";
import { CallbackConfig } from "../../api/callbacks.ts";
import { ConductorConfig } from "../../api/conductors.ts";
import { EndpointConfig } from "../../api/endpoints.ts";
import { ErrorBody } from "../../api/errors.ts";
import { ModelDelta } from "../../api/events.ts";
import { SessionFile } from "../../api/files.ts";
import { Grade, Reward } from "../../api/grades.ts";
import { HookConfig } from "../../api/hooks.ts";
import * as openai from "../../api/openai.ts";
import * as replies from "../../api/replies.ts";
import { Run, RunRequest, SessionState, Variable } from "../../api/runs.ts";
import { Schedule, ScheduleConfig } from "../../api/schedules.ts";
import { NewKey, NewTenant, NewToken, TenantChange } from "../../api/tenants.ts";
import { Tracing, TracingConfig } from "../../api/tracing.ts";
import { Usage } from "../../api/usage.ts";
import { Answer, ResumeRequest, Wait } from "../../api/waits.ts";
import { ServerConfig } from "../../sources/registry.ts";

type JsonSchema = z.core.JSONSchema.BaseSchema;
type Direction = "input" | "output";

const { pageOf: _, ...namedReplies } = replies;
const { ChatRequest, ChatCompletion, ChatChunk, ChatError, Model } = openai;

/** The schemas that the document names. Any other is written out where it is used. */
// biome-ignore format: a list of names
const NAMED: Record<Direction, Record<string, z.ZodType>> = {
  input: {
    AgentConfig, ToolAgentConfig, ConductorConfig, EndpointConfig, ServerConfig, HookConfig,
    CallbackConfig, RunRequest, ResumeRequest, NewTenant, TenantChange, NewKey, NewToken,
    Grade, ChatRequest, ScheduleConfig, TracingConfig,
  },
  output: {
    ...namedReplies, Run, SessionState, SessionFile, Variable, Usage, Wait, Answer, ErrorBody, ModelDelta,
    Reward, ChatCompletion, ChatChunk, ChatError, Model, Schedule, Tracing,
  },
};

const uri = (name: string) => `#/components/schemas/${name}`;

/** Turns the schemas of requests, or those of replies, into JSON Schema. */
export class Schemas {
  readonly #direction: Direction;
  readonly #registry = z.registry<{ id: string }>();
  readonly #inline = new Map<string, JsonSchema>();

  constructor(direction: Direction) {
    this.#direction = direction;
    for (const [id, schema] of Object.entries(NAMED[direction])) this.#registry.add(schema, { id });
  }

  /** A reference, or an object that `components` fills in. */
  use(schema: z.ZodType): JsonSchema {
    const id = this.#registry.get(schema)?.id;
    if (id !== undefined) return { $ref: uri(id) };
    // A copy, so that other schemas which hold this one do not refer to it.
    const place = { id: `inline ${this.#inline.size}` };
    this.#registry.add(
      z.lazy(() => schema),
      place,
    );
    return this.#inline.set(place.id, {}).get(place.id) as JsonSchema;
  }

  components(): Record<string, JsonSchema> {
    const { schemas } = z.toJSONSchema(this.#registry, {
      io: this.#direction,
      uri,
      override: ({ jsonSchema }) => this.#loosen(jsonSchema),
    });
    const named: Record<string, JsonSchema> = {};
    for (const [id, { $schema: _, $id: __, ...schema }] of Object.entries(schemas)) {
      const place = this.#inline.get(id);
      if (place) Object.assign(place, schema);
      else named[id] = schema;
    }
    return named;
  }

  /** Drops what says nothing to a reader, and lets a later Baton add fields to a reply. */
  #loosen(schema: JsonSchema): void {
    if (schema.minimum === Number.MIN_SAFE_INTEGER) delete schema.minimum;
    if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;
    if (schema.format === "date-time" || schema.format === "date") delete schema.pattern;
    if (this.#direction === "output" && schema.additionalProperties === false) {
      delete schema.additionalProperties;
    }
  }
}
