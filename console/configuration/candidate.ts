import type { Agent, AgentConfig, JsonObject } from "../../client/index.ts";
import { withChange } from "../../src/api/changes.ts";
import { objectOf } from "../../src/api/exact-json.ts";
import { refusal } from "../forms/faults.ts";
import { type Field, fieldsOf } from "../forms/fields.ts";
import type { Kind } from "./kind.ts";

export const toPercent = (share: number): number => Number((100 * share).toFixed(4));

export const SHARE = {
  type: "number",
  title: "Percent of new sessions",
  minimum: 0,
  maximum: 100,
};

/** `path` is that of the field, where a fault is then shown. */
export function fromPercent(given: unknown, path: string[]): number {
  if (Number(given) >= 0 && Number(given) <= 100) return Number((Number(given) / 100).toFixed(6));
  throw refusal(path, "Give a number from 0 to 100.");
}

const [FIELD] = fieldsOf({
  properties: {
    as_candidate: {
      type: "object",
      title: "Save as a candidate",
      description: "Only a share of new sessions gets the change, in place of any other candidate.",
      properties: { share: SHARE },
      required: ["share"],
    },
  },
});

/** Saves a change as a version that is not live, and gives that a share of new sessions. */
export const AS_CANDIDATE: Kind<Agent>["otherwise"] = {
  field: FIELD as Field,
  async save({ agents }, { name }, { as_candidate, ...change }) {
    const share = fromPercent(objectOf(as_candidate).share, ["as_candidate", "share"]);
    if (Object.keys(change).length === 0) {
      throw refusal(
        ["as_candidate"],
        "Change a setting first, or it is the same as the live version.",
      );
    }
    const live = await agents.version(name, (await agents.get(name)).version);
    const config = withChange(live.config as JsonObject, change) as AgentConfig;
    const { version } = await agents.saveVersion(name, config);
    const entry = await agents.setCandidate(name, { version, share });
    return { entry, said: `Version ${version} is the candidate. This form shows the live one.` };
  },
};
