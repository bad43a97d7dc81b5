import type { ToolAgent } from "../../api/agents.ts";
import type {
  Library,
  LibraryReader,
  SkillCard,
  StoredSkill,
} from "../../loader/library/library.ts";
import type { Callee } from "../../loader/names/functions.ts";
import type { Effects } from "../../runs/effects/effects.ts";
import { LIBRARY_KEY, type LibraryOffer } from "../keys.ts";

/** The skills of one run, as they were when it began. Without any, it asks its tenant nothing. */
export class AgentLibrary {
  readonly #effects: Effects;
  readonly #agent: ToolAgent;
  readonly #skills = new Map<string, StoredSkill | null>();
  #names: Set<string> | undefined;

  constructor(effects: Effects, agent: ToolAgent) {
    this.#effects = effects;
    this.#agent = agent;
  }

  get exists(): boolean {
    return this.#effects.settings.config.hasLibrary === true;
  }

  nearest(): ReturnType<Library["nearest"]> {
    return this.#effects.library.nearest(this.#reader, this.#effects.input);
  }

  async search(query: string): Promise<SkillCard[]> {
    return this.exists ? this.#effects.library.searchSkills(this.#reader, query) : [];
  }

  /** The skills that some code mentions. */
  async namedIn(code: string): Promise<string[]> {
    if (!this.exists) return [];
    this.#names ??= new Set(await this.#effects.library.skillNames(this.#reader));
    return [...this.#names.intersection(new Set(code.match(/\w+/g)))].sort();
  }

  async skill(name: string): Promise<StoredSkill | null> {
    if (!this.#skills.has(name) && (await this.namedIn(name)).includes(name)) {
      this.#skills.set(name, await this.#effects.library.skill(this.#reader, name));
    }
    return this.#skills.get(name) ?? null;
  }

  /** The skills that the model has been shown in this run, with its task or by a search. */
  get shown(): SkillCard[] {
    const byName = Map.groupBy(this.cards, ({ name }) => name);
    return [...byName.values()].flatMap((own) => own.slice(0, 1));
  }

  /** A search may have shown a skill again, with another use. */
  get cards(): SkillCard[] {
    if (!this.exists) return [];
    return this.#effects.record.entries.flatMap((entry) =>
      entry.type === "skills.offered" ? (entry.detail as Pick<LibraryOffer, "skills">).skills : [],
    );
  }

  /** For the reader of replies. */
  async identify(name: string): Promise<Callee | null> {
    const { parameters } = (await this.skill(name)) ?? {};
    if (!parameters) return null;
    const typeOf = (key: string) => parameters.find((each) => each.name === key)?.type;
    return {
      ...{ python: name, native: name, parameters: parameters.map((each) => each.name) },
      takesText: (key) => (typeOf(key) ?? "string") === "string",
    };
  }

  get #reader(): LibraryReader {
    const { record, settings } = this.#effects;
    return {
      agent: this.#agent.name,
      servers: this.#agent.servers ?? null,
      user: settings.user,
      revision: record.find(LIBRARY_KEY)?.detail.revision,
    };
  }
}
