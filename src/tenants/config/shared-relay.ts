import { COPY_LEASE_MS, inTime, type SharedChanges } from "./sharing.ts";

/** Each asks the source once a second, and can itself serve about 1,000 busy tenants. */
export const RELAYS = 128;
/** Tenants that are up to date all ask the same thing. An answer may hold megabytes. */
const ANSWERS_KEPT = 4;

/** The name of a tenant's relay. No tenant's id has a colon. */
export function relayOf(tenant: string): string {
  const hash = [...tenant].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 65_521, 0);
  return `relay:${hash % RELAYS}`;
}

interface Held {
  reply: SharedChanges;
  until: number;
}

/**
 * Answers many tenants from one answer of the shared configuration's object. It hands on only what
 * is left of its own lease, so a change is in force everywhere as soon as it would be without it.
 */
export class SharedRelay {
  readonly #ask: (revision: number) => Promise<SharedChanges>;
  /** By revision. */
  readonly #answers = new Map<number, Promise<Held>>();

  constructor(ask: (revision: number) => Promise<SharedChanges>) {
    this.#ask = ask;
  }

  async changesAfter(revision: number): Promise<SharedChanges> {
    const arrived = Date.now();
    for (;;) {
      const answer = this.#answers.get(revision) ?? this.#fetch(revision);
      const forget = () => this.#answers.get(revision) === answer && this.#answers.delete(revision);
      const { reply, until } = await answer.catch((error) => {
        forget();
        throw error;
      });
      if (until > arrived) return { ...reply, leaseMs: until - arrived };
      forget();
    }
  }

  #fetch(revision: number): Promise<Held> {
    const asked = Date.now();
    const answer = inTime(this.#ask(revision)).then((reply) => ({
      reply,
      until: asked + COPY_LEASE_MS,
    }));
    this.#answers.set(revision, answer);
    const [oldest = revision] = this.#answers.keys();
    if (this.#answers.size > ANSWERS_KEPT) this.#answers.delete(oldest);
    return answer;
  }
}
