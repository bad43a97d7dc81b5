import { isObject, objectOf } from "../api/exact-json.ts";
import type { Json, JsonObject } from "../api/json.ts";
import type {
  CallOptions,
  CallOutcome,
  Elicitation,
  ElicitationAnswer,
} from "../api/tool-source.ts";
import { Fault } from "../http/fault.ts";
import type { Style } from "./link.ts";

export type InputRequired = Extract<CallOutcome, { kind: "input_required" }>;

/** The 2025-11-25 error for a call that cannot start until the user has visited a page. */
const URL_ELICITATION_REQUIRED = -32042;

export function questionIn({ message, requestedSchema, url }: JsonObject): Elicitation {
  return {
    message: typeof message === "string" ? message : "",
    ...(isObject(requestedSchema) && { schema: requestedSchema }),
    ...(typeof url === "string" && { url }),
  };
}

/** The values that a form gives to the fields which its user leaves out. */
export function defaultsOf({ schema }: Elicitation): JsonObject {
  const fields = Object.entries(objectOf(schema?.properties));
  return Object.fromEntries(
    fields.flatMap(([name, field]) => {
      const value = objectOf(field).default;
      return value === undefined || value === null ? [] : [[name, value]];
    }),
  );
}

export function withDefaults(answer: ElicitationAnswer, defaults: JsonObject): ElicitationAnswer {
  if (answer.action !== "accept" || Object.keys(defaults).length === 0) return answer;
  return { ...answer, content: { ...defaults, ...answer.content } };
}

export function inputRequiredByResult(result: JsonObject): InputRequired | undefined {
  if (result.resultType !== "input_required") return undefined;
  const questions = Object.entries(objectOf(result.inputRequests)).map(([key, request]) => {
    const { method, params } = objectOf(request);
    if (method === "elicitation/create") return [key, questionIn(objectOf(params))] as const;
    throw new Fault("error", `it asked for ${JSON.stringify(method)}, which Baton does not offer`);
  });
  const defaults = Object.fromEntries(questions.map(([key, asked]) => [key, defaultsOf(asked)]));
  const state = { request_state: result.requestState ?? null, defaults };
  return { kind: "input_required", state, questions: Object.fromEntries(questions) };
}

export function inputRequiredByError(error: Json): InputRequired | undefined {
  const { code, data } = objectOf(error);
  const { elicitations } = objectOf(data);
  if (code !== URL_ELICITATION_REQUIRED || !Array.isArray(elicitations)) return undefined;
  const questions = elicitations.map((params, at) => [`url_${at}`, questionIn(objectOf(params))]);
  return { kind: "input_required", state: null, questions: Object.fromEntries(questions) };
}

/** What a call must carry to go on from where it required input. */
export function resumeParams(resume: CallOptions["resume"], style: Style): JsonObject {
  if (!resume) return {};
  const { state, answers } = resume;
  if (!isObject(state)) {
    if (Object.values(answers).every(({ action }) => action === "accept")) return {};
    throw new Fault("error", "it needs the user to visit a page, and the user did not agree");
  }
  // Sent without its state, the call would start over.
  if (style !== "stateless") throw new Fault("error", "it changed its revision in mid-call");
  const responses = Object.entries(answers).map(([key, answer]) => [
    key,
    withDefaults(answer, objectOf(objectOf(state.defaults)[key])),
  ]);
  return {
    ...(responses.length > 0 && { inputResponses: Object.fromEntries(responses) }),
    ...(state.request_state !== null && { requestState: state.request_state as Json }),
  };
}
