import { BatonError } from "../../api/errors.ts";
import type { Answer, AnsweredBy } from "../../api/waits.ts";
import type { SlackClick, SlackMessage } from "../../webhooks/slack/events.ts";
import type { ApprovalDecision, Post } from "../../webhooks/slack/posts.ts";
import { SlackApi } from "../../webhooks/slack/web-api.ts";
import { answerKey } from "../journal/keys.ts";
import type { SlackOrigin } from "../journal/run-store.ts";
import type { SessionStore } from "../journal/session-store.ts";
import type { SessionServices } from "../session-services.ts";

/** Slack takes about one message a second in a channel. */
const PACE_MS = 1000;

type GiveAnswer = (run: string, wait: string, answer: Answer, by: AnsweredBy) => void;

/** A session that is a thread in Slack: what it posts there, and how people there answer its waits. */
export class SlackThread {
  readonly #store: SessionStore;
  readonly #services: SessionServices;
  readonly #answer: GiveAnswer;
  #postedAt = 0;

  constructor(store: SessionStore, services: SessionServices, answer: GiveAnswer) {
    this.#store = store;
    this.#services = services;
    this.#answer = answer;
  }

  async post(to: SlackOrigin, id: string, post: Post, mayHaveArrived: boolean): Promise<void> {
    const { vault, fetch } = this.#services;
    const api = new SlackApi(JSON.parse(await vault.open(to.bot)), fetch);
    if (mayHaveArrived && (await api.hasPosted(to, id, to.ts))) return;
    const early = this.#postedAt + PACE_MS - Date.now();
    if (early > 0) await new Promise((resolve) => setTimeout(resolve, early));
    await api.post(to, id, post);
    this.#postedAt = Date.now();
  }

  /**
   * Takes a message as the answer to the oldest open question, if it is from the person whose run
   * asks. True also for another copy of a message that was taken so.
   */
  takeAsAnswer({ person, ts, text }: SlackMessage): boolean {
    const { journal, head } = this.#store;
    for (const { event } of journal.entriesOf(["wait.ended"])) {
      if (event.by?.slack?.message === ts) return true;
    }
    if (!head) return false;
    const record = this.#store.record(head);
    const origin = record.settings.slack;
    const isOpen = ({ expires_at }: { expires_at?: string }) =>
      !expires_at || Date.parse(expires_at) > Date.now();
    const question = record.waits.find((wait) => wait.kind === "question" && isOpen(wait));
    if (!question || origin?.person !== person || Number(ts) <= Number(origin.ts)) return false;
    const answer = { outcome: "replied", reply: text, finish_reason: "stop" } as const;
    this.#answer(head.id, question.id, answer, answeredBy(origin, { user: person, message: ts }));
    return true;
  }

  /** Returns how the wait ended, by this click or before it. It throws for someone who may not approve. */
  click({ run, wait, approve, person }: SlackClick, approvers: string[]): ApprovalDecision | null {
    const record = this.#store.record(this.#store.row(run));
    const origin = record.settings.slack;
    const isRequester = origin?.person === person && approvers.includes("requester");
    if (!origin || !(isRequester || approvers.includes(person))) {
      throw new BatonError("forbidden", "You are not one of the people who may decide this.");
    }
    const earlier = record.find(answerKey(wait))?.event;
    if (earlier) return { outcome: earlier.answer.outcome, person: earlier.by?.slack?.user };
    if (record.ended || record.openWaits.get(wait)?.wait.kind !== "approval") return null;
    const outcome = approve ? "approved" : "denied";
    this.#answer(run, wait, { outcome }, answeredBy(origin, { user: person }));
    return { outcome, person };
  }
}

function answeredBy({ hook }: SlackOrigin, slack: AnsweredBy["slack"]): AnsweredBy {
  return { key: `hook:${hook}`, token: false, slack };
}
