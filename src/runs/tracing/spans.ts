import type { ErrorBody } from "../../api/errors.ts";
import type { EventBody } from "../../api/events.ts";
import { textOf } from "../../api/text.ts";
import type { Usage } from "../../api/usage.ts";
import type { StoredEntry } from "../journal/journal.ts";
import type { RunRecord } from "../journal/run-record.ts";
import { agentNameOf, agentOf, type RunTrace } from "../journal/run-store.ts";
import type { Content } from "./content.ts";
import { spanIdOf } from "./ids.ts";
import { type Attributes, Double, type Span } from "./otlp.ts";
import type { SpanOutline } from "./outline.ts";

// Nothing that a user, a model or a tool wrote may go into a span, except through `content`.

/** The run whose spans are being written. */
export interface TracedRun {
  session: string;
  record: RunRecord;
  trace: RunTrace;
  /** Absent unless content may be sent. */
  content?: Content;
  mcpServers: string[];
}

/** What differs between the kinds of span. */
interface Description {
  name: string;
  attributes: Attributes;
  error?: ErrorBody;
  /** Somebody stopped it, which is no error. */
  cancelled?: boolean;
  isClient?: boolean;
  start?: number;
}

const PROVIDERS = {
  openai: "openai",
  "openai-responses": "openai",
  anthropic: "anthropic",
  google: "gcp.gemini",
};

const ABANDONED: ErrorBody = { code: "abandoned", message: "The run ended before this did." };
const NO_REPLY = {
  failure: { code: "unusable_reply", message: "The request gave no usable reply." },
  crash: { code: "interrupted", message: "A restart cut the request short." },
  stop: undefined,
};
/** The names in such a refusal are whatever the model wrote. */
const UNCHECKED_NAMES = ["invalid_call", "too_many_calls"];
/** The fields of an event that hold only Baton's own words, numbers and configured names. */
const PLAIN_FIELDS =
  /^(?:reason|model|turn|round|endpoint|next|server|name|failed|request|wait_ms|tokens_\w+)$/;

/** A span by OpenTelemetry's conventions for generative AI. */
export function spanOf(traced: TracedRun, outline: SpanOutline): Span {
  const { trace, content, record, session } = traced;
  const { kind, parent, first, last } = outline;
  const described = DESCRIBE[kind](traced, outline);
  const isCutShort = kind !== "run" && kind !== "chat" && last.type.startsWith("run.");
  const cancelled = isCutShort ? last.type === "run.cancelled" : described.cancelled;
  const error = cancelled ? undefined : isCutShort ? ABANDONED : described.error;
  const idOf = ({ name }: SpanOutline) => (name ? spanIdOf(trace, name) : trace.spanId);
  return {
    traceId: trace.traceId,
    spanId: idOf(outline),
    parentId: parent ? idOf(parent) : trace.parentId,
    state: trace.state,
    name: described.name,
    isClient: described.isClient ?? false,
    start: Math.min(described.start ?? first.at, last.at),
    end: last.at,
    attributes: {
      ...described.attributes,
      // A worker's session is named after its parent's.
      "gen_ai.conversation.id": session.split("/", 1)[0],
      "baton.run.id": record.id,
      "baton.status": cancelled ? "cancelled" : error ? "failed" : "completed",
      "error.type": error?.code,
    },
    events: outline.events.map((entry) => eventOf(traced, entry)),
    droppedEvents: outline.droppedEvents,
    error: error && (content?.text(error.message) || error.code),
  };
}

const DESCRIBE: Record<
  SpanOutline["kind"],
  (traced: TracedRun, outline: SpanOutline) => Description
> = {
  run(traced, { last: { event }, events }) {
    const { record, content } = traced;
    const { settings } = record;
    const { job, user, metadata = {}, createdAt } = settings;
    const agent = agentOf(settings);
    const labels = Object.entries(metadata).map(([name, value]) => [
      `baton.metadata.${name}`,
      content?.text(value),
    ]);
    const score = "reward" in event ? event.reward?.score : undefined;
    return {
      name: agent ? `invoke_agent ${agent.name}` : `job ${job.kind}`,
      start: createdAt,
      error: errorIn(event),
      cancelled: event.type === "run.cancelled",
      attributes: {
        "gen_ai.operation.name": agent && "invoke_agent",
        "gen_ai.agent.name": agentNameOf(settings),
        "gen_ai.agent.version": settings.config.agentVersion?.toString(),
        ...modelAttributes(traced, job.kind === "agent" ? job.agent.model : undefined),
        ...usageAttributes(record.usage),
        "user.id": user,
        "baton.escalated": events.some(({ type }) => type === "run.escalated") || undefined,
        "baton.score": typeof score === "number" ? new Double(score) : undefined,
        ...Object.fromEntries(labels),
        "gen_ai.input.messages": content?.input([{ role: "user", content: record.input }]),
        "gen_ai.output.messages":
          event.type === "run.completed"
            ? content?.output({ role: "assistant", content: textOf(event.output) }, "stop")
            : undefined,
      },
    };
  },

  step({ content }, { first, last }) {
    const begun = as(first, "step.started", "step.finished");
    const finished = as(last, "step.finished");
    const who = begun?.type === "step.started" ? (begun.agent ?? begun.model) : undefined;
    return {
      name: who ? `step ${who}` : "step",
      error: errorIn(last.event),
      attributes: {
        "baton.round": begun?.round,
        "baton.step": begun?.step,
        "baton.worker": begun?.worker,
        "baton.step.agreed": finished?.agreed,
        "baton.step.output": content?.text(finished?.output),
      },
    };
  },

  chat(traced, outline) {
    const { last } = outline;
    const { event } = last;
    const own = as(last, "model.replied", "judge.replied", "model.abandoned");
    const endpoint = own ? own.endpoint : outline.endpoint;
    const model = modelAttributes(traced, endpoint);
    const cause = event.type === "model.abandoned" ? event.cause : undefined;
    const isJudge =
      event.type === "judge.replied" || (event.type === "model.abandoned" && event.judge);
    return {
      name: `chat ${model["gen_ai.request.model"] ?? ""}`.trim(),
      isClient: true,
      // Judges are asked several at a time, so the entry before one does not show when it began.
      start:
        event.type === "judge.replied" && event.ms !== undefined ? last.at - event.ms : undefined,
      error: cause ? NO_REPLY[cause] : errorIn(event),
      cancelled: cause === "stop",
      attributes: {
        "gen_ai.operation.name": "chat",
        ...model,
        ...(own && usageAttributes(own.usage)),
        "gen_ai.response.finish_reasons":
          "finish_reason" in event ? [event.finish_reason] : undefined,
        "baton.turn": "turn" in event ? event.turn : undefined,
        "baton.judge": isJudge || undefined,
        ...(traced.content && !isJudge && chatContent(traced.content, outline)),
      },
    };
  },

  cell({ content }, { first, last }) {
    const [begun, ended] = [as(first, "cell.started"), as(last, "cell.finished")];
    return {
      name: "cell",
      error: ended?.failed ? { code: "cell_failed", message: ended.output } : undefined,
      attributes: {
        "baton.turn": begun?.turn,
        "baton.cell.code": content?.text(begun?.code),
        "baton.cell.output": content?.text(ended?.output),
      },
    };
  },

  tool({ content, mcpServers }, { first, last }) {
    const { event } = first;
    const error = errorIn(last.event);
    const isUnchecked =
      event.type === "tool.rejected" && UNCHECKED_NAMES.includes(event.error.code);
    const named = (text?: string) => (isUnchecked ? content?.text(text) : text);
    const server = serverOf(first);
    const tool = named("tool" in event ? event.tool : undefined);
    const given = () =>
      first.type === "tool.called" ? first.detail.arguments : as(first, "tool.rejected")?.arguments;
    const result = content && last.type === "tool.returned" ? last.detail : undefined;
    return {
      name: tool && !isUnchecked ? `execute_tool ${tool}` : "execute_tool",
      error,
      attributes: {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool,
        "gen_ai.tool.type": "extension",
        "gen_ai.tool.call.id": "call_id" in event ? event.call_id : undefined,
        "mcp.method.name": server && mcpServers.includes(server) ? "tools/call" : undefined,
        "baton.server": named("server" in event ? event.server : undefined),
        "baton.purpose": /^(setup|verify)\./.exec(event.type)?.[1],
        "gen_ai.tool.call.arguments": content?.text(given()),
        "gen_ai.tool.call.result":
          result && "value" in result ? content?.text(result.value) : undefined,
      },
    };
  },

  wait({ content }, { first, last }) {
    const wait = as(first, "wait.started")?.wait;
    const answer = as(last, "wait.ended")?.answer;
    const expired = { code: "wait_expired", message: "Nobody answered in time." };
    return {
      name: `wait ${wait?.kind}`,
      error: answer?.outcome === "expired" ? expired : undefined,
      cancelled: answer?.outcome === "withdrawn",
      attributes: {
        "baton.wait.id": wait?.id,
        "baton.wait.outcome": answer?.outcome,
        "baton.server": wait && "server" in wait ? wait.server : undefined,
        "baton.tool": wait && "tool" in wait ? wait.tool : undefined,
        ...(wait?.kind === "question" && {
          "baton.wait.question": content?.text(wait.question),
          "baton.wait.reply":
            answer?.outcome === "replied" ? content?.text(answer.reply) : undefined,
        }),
      },
    };
  },
};

/** The server that an entry sends a call to. */
export const serverOf = (entry: StoredEntry) =>
  as(entry, "tool.called", "setup.called", "verify.called")?.server;

/** An entry's event, if it is of one of these types. */
function as<Type extends EventBody["type"]>(entry: StoredEntry, ...types: Type[]) {
  const isOne = types.some((type) => type === entry.type);
  return isOne ? (entry.event as Extract<EventBody, { type: Type }>) : undefined;
}

const errorIn = (event: EventBody) => ("error" in event ? event.error : undefined);

/** An endpoint's address is left out: that of a shared one is not the tenant's to see. */
function modelAttributes({ record }: TracedRun, name: string | undefined): Attributes {
  const endpoint = name === undefined ? undefined : record.settings.config.endpoints[name];
  return {
    "gen_ai.provider.name": endpoint && PROVIDERS[endpoint.protocol ?? "openai"],
    "gen_ai.request.model": endpoint?.model,
    "baton.endpoint": name,
  };
}

function usageAttributes(usage: Usage): Attributes {
  return {
    "gen_ai.usage.input_tokens": usage.input_tokens,
    "gen_ai.usage.output_tokens": usage.output_tokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cached_input_tokens,
    "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
    "baton.cost": new Double(usage.cost),
  };
}

function chatContent(content: Content, { parent, last }: SpanOutline): Attributes {
  const step = parent && as(parent.first, "step.started");
  const reply = as(last, "model.replied");
  const asked = as(last, "model.replied", "model.abandoned", "model.fell_back");
  // The journal has no prompt of a judge, or of a conductor's rewrite. They have no turn or round.
  const isUnknown = asked && asked.turn === undefined && asked.round === undefined;
  const message = last.conversation?.add?.find(({ role }) => role === "assistant");
  return {
    "gen_ai.input.messages": step
      ? content.input(step.messages)
      : isUnknown
        ? undefined
        : content.promptBefore(last.seq),
    "gen_ai.output.messages":
      reply &&
      content.output(
        { ...message, role: "assistant", content: reply.text },
        reply.finish_reason,
        reply.reasoning,
      ),
  };
}

function eventOf({ content }: TracedRun, { type, at, event }: StoredEntry): Span["events"][number] {
  const fields = Object.entries(event).flatMap(([name, value]) => {
    if (name === "type" || name === "messages") return [];
    return [[`baton.${name}`, PLAIN_FIELDS.test(name) ? value : content?.text(value)]];
  });
  return {
    name: type,
    at,
    attributes: { ...Object.fromEntries(fields), "error.type": errorIn(event)?.code },
  };
}
