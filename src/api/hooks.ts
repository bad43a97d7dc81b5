import * as z from "zod";
import { CallbackConfig } from "./callbacks.ts";
import { Json } from "./json.ts";
import { HttpUrl, Name } from "./names.ts";

export const PLACEHOLDER = /\{\{([^{}]*)\}\}/g;
const MAX_CONDITIONS = 100;

const Path = z
  .string()
  .max(500)
  .regex(/^[^.{}|]+(?:\.[^.{}|]+)*$/, "give a dotted path, such as issue.user.login");

/** What stands between the braces: paths, of which the first that has a value counts. */
export function pathsIn(placeholder: string): string[] {
  return placeholder.split("|").map((path) => path.trim());
}

function isTemplate(text: string): boolean {
  const paths = [...text.matchAll(PLACEHOLDER)].flatMap(([, inside = ""]) => pathsIn(inside));
  return (
    paths.every((path) => Path.safeParse(path).success) &&
    !text.replace(PLACEHOLDER, "").includes("{{")
  );
}

const template = (characters: number) =>
  z
    .string()
    .min(1)
    .max(characters, { abort: true })
    .refine(isTemplate, "write each placeholder as {{a.dotted.path}}, and close it");

export const HookScheme = z.enum(["standard", "github", "stripe", "slack"]);
export type HookScheme = z.infer<typeof HookScheme>;

export const SlackConfig = z.strictObject({
  bot_token: z
    .string()
    .regex(/^[!-~]{1,512}$/, "give the Bot User OAuth Token, with no spaces")
    .describe("The app's Bot User OAuth Token. It is stored encrypted and never returned."),
  approvers: z
    .array(
      z
        .string()
        .regex(
          /^(?:[UW][A-Z0-9]{1,39}|requester)$/,
          'give a member id, such as U012AB3CD, or "requester"',
        ),
    )
    .max(100)
    .default([])
    .describe(
      'The member ids of up to 100 people who may approve calls. `"requester"` is whoever sent the message.',
    ),
  api_url: HttpUrl.optional().describe("By default `https://slack.com/api`."),
});
export type SlackConfig = z.infer<typeof SlackConfig>;

/** Turns a sender's signed deliveries into runs of an agent. */
export const HookConfig = z
  .strictObject({
    agent: Name.describe("The agent to run. It cannot be deleted while the hook names it."),
    scheme: HookScheme.describe(
      "How the sender signs its deliveries. `standard` is Standard Webhooks.",
    ),
    secret: z
      .string()
      .min(1)
      .max(512)
      .describe(
        "The signing secret, as the sender shows it. It is stored encrypted and never returned.",
      ),
    when: z
      .record(Path, Json)
      .refine(
        (when) => Object.keys(when).length <= MAX_CONDITIONS,
        `give at most ${MAX_CONDITIONS} paths`,
      )
      .optional()
      .describe(
        "Starts a run only if these dotted paths in the payload have these values. `null` matches an absent value too. Write an integer above 2^53 in quotes. Up to 100 paths of 500 characters.",
      ),
    input: template(100_000)
      .optional()
      .describe("A template for the run's input. By default the payload's JSON."),
    session: template(1000)
      .optional()
      .describe("A template for the session's name. By default `<hook>:<delivery id>`."),
    callback: CallbackConfig.optional().describe(
      "Where to report each run. Replies show only a masked `url`.",
    ),
    slack: SlackConfig.optional().describe(
      "Makes the hook a Slack bot, which answers mentions and direct messages in their threads.",
    ),
  })
  .refine(({ slack, scheme }) => !slack || scheme === "slack", {
    path: ["scheme"],
    error: 'a Slack bot needs the scheme "slack"',
  })
  .refine(({ slack, session }) => !slack || session === undefined, {
    path: ["session"],
    error: "a Slack bot has one session for each thread, so leave this out",
  })
  .refine(
    ({ scheme, secret }) =>
      scheme !== "standard" || CallbackConfig.shape.secret.safeParse(secret).success,
    { path: ["secret"], error: 'a Standard Webhooks secret is "whsec_" and then base64' },
  );
export type HookConfig = z.infer<typeof HookConfig>;

export const AcceptedDelivery = z.object({ session: z.string(), run: z.string() });
export type AcceptedDelivery = z.infer<typeof AcceptedDelivery>;
