import type { Run } from "../../api/runs.ts";
import { clipEnd, textOf, visible } from "../../api/text.ts";
import type { Answer, Wait } from "../../api/waits.ts";
import { ACTIONS, type SlackClick } from "./events.ts";
import { escaped, sectionsOf } from "./mrkdwn.ts";

/** One message. `text` is what a notification and a screen reader give. */
export interface Post {
  text: string;
  blocks: object[];
}

/** Whom a run's waits are put to. */
export interface Audience {
  person: string;
  approvers: string[];
}

/** How an approval ended, and who decided it, if they did so in Slack. */
export interface ApprovalDecision {
  outcome: Answer["outcome"];
  person?: string;
}

const POSTS_PER_ANSWER = 20;
/** Slack refuses a message whose blocks hold more than about 13,000 characters. */
const CALL_SECTIONS = 3;
const ELSEWHERE = "in Baton's console";

const plain = (text: string) => ({ type: "plain_text", text, emoji: false });
/** Without `verbatim`, Slack would make a mention of a bare "@channel". */
const markup = (text: string) => ({ type: "mrkdwn", text, verbatim: true });
const section = (text: object) => ({ type: "section", text });
const say = (text: string): Post => ({ text, blocks: [section(markup(text))] });

/** An error's message may tell of the tenant's endpoints and budget, so only its code is posted. */
export function postsForEnd({ id, status, output, error }: Run): Post[] {
  if (status === "cancelled") return [say(`This was cancelled. The run is \`${id}\`.`)];
  if (error) return [say(`I could not finish this: \`${error.code}\`. The run is \`${id}\`.`)];
  const posts = postsOf(textOf(output ?? ""), id);
  return posts.length > 0 ? posts : [say("Done.")];
}

export function postsForWait(run: string, wait: Wait, audience: Audience): Post[] {
  switch (wait.kind) {
    case "approval":
      return [approval(run, wait, audience)];
    case "question":
      return postsOf(wait.question, run).map((post, at, { length }) => {
        const who = markup(`<@${audience.person}>, please answer in this thread.`);
        const last = at === length - 1 ? [{ type: "context", elements: [who] }] : [];
        return { ...post, blocks: [...post.blocks, ...last] };
      });
    case "authorization": {
      // The link connects an account to the run's user, and only a direct message has a user.
      const link = `<${escaped(wait.url.replaceAll("|", "%7C"))}>`;
      return [say(`To go on, I need you to sign in to ${escaped(wait.server)}: ${link}`)];
    }
    default:
      return [say(`This needs an answer ${ELSEWHERE}. The run is \`${run}\`.`)];
  }
}

/** The message that was clicked, with what became of it in place of its buttons. */
export function decided({ message }: SlackClick, decision: ApprovalDecision | null): Post {
  const { outcome, person } = decision ?? {};
  const verdict = outcome === "approved" ? "Approved" : outcome === "denied" && "Denied";
  const by = person ? `by <@${person}>` : "outside Slack";
  const text = verdict ? `${verdict} ${by}.` : "This no longer waits for approval.";
  const kept = message.blocks.filter(({ type }) => type === "section");
  return { text, blocks: [...kept, { type: "context", elements: [markup(text)] }] };
}

function postsOf(text: string, run: string): Post[] {
  const { sections, whole } = sectionsOf(text, POSTS_PER_ANSWER);
  const cut = whole ? [] : [`The rest is too long for Slack. It is in the run \`${run}\`.`];
  return [...sections, ...cut].map(say);
}

function approval(run: string, wait: Extract<Wait, { kind: "approval" }>, to: Audience): Post {
  const name = clipEnd(`${wait.server}/${wait.tool}`, 300);
  const call = literal(`${name} ${JSON.stringify(wait.arguments, null, 1)}`);
  const pieces = call.slice(0, 3000 * CALL_SECTIONS + 1).match(/[\s\S]{1,3000}/g) ?? [];
  // Nobody is asked to approve what they cannot read.
  const fits = pieces.length <= CALL_SECTIONS;
  const people = [...new Set(to.approvers.map((id) => (id === "requester" ? to.person : id)))];
  const text = `I need approval to call ${escaped(visible(name))}.`;
  let who = `${people.map((id) => `<@${id}>`).join(", ")} may decide.`;
  if (!fits) who = `The call is too long to show. Decide ${ELSEWHERE}: the run is \`${run}\`.`;
  else if (people.length === 0) who = `Decide ${ELSEWHERE}: the run is \`${run}\`.`;

  const button = (label: string, action_id: string, style: string) => {
    return { type: "button", text: plain(label), action_id, style, value: `${run} ${wait.id}` };
  };
  const elements = [
    button("Approve", ACTIONS.approve, "primary"),
    button("Deny", ACTIONS.deny, "danger"),
  ];
  const blocks = [
    section(markup("I need approval for this call:")),
    ...(fits ? pieces : [literal(name)]).map((piece) => section(plain(piece.toWellFormed()))),
    { type: "context", elements: [markup(who)] },
    ...(fits && people.length > 0 ? [{ type: "actions", elements }] : []),
  ];
  return { text, blocks };
}

/** What Slack might read as markup is spelled as JSON may spell it, so the call shows as it is. */
function literal(json: string): string {
  const spell = (sign: string) => `\\u00${sign.charCodeAt(0).toString(16)}`;
  return visible(json).replace(/[<>]|&(?=amp;|lt;|gt;)/g, spell);
}
