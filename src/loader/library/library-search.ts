import type { Scope } from "../catalog/catalog.ts";
import type { Embeddings } from "../search/embeddings.ts";
import { cosine } from "../search/vectors.ts";
import { CLOSE, closenessByWords, outlineOf, withMeaning } from "./closeness.ts";
import {
  cardOf,
  type Library,
  type LibraryReader,
  type Nearest,
  type SkillCard,
} from "./library.ts";
import type { LibraryKind, LibraryStore, Viewer } from "./library-store.ts";

const SHOWN = { skills: 3, examples: 2 };
/**
 * A small model takes a near skill for the right one, so one that has uses is shown only if it is
 * `close`. A description is worded less like a task than a use is, and needs only be `near`.
 */
const CLOSENESS = { close: CLOSE, near: 0.2, example: 0.5 };
/** What is further than this behind the best would only distract. */
const BEHIND = 0.2;
/** How many texts of each kind, the nearest by words, are compared by meaning too. */
const COMPARED = 24;

interface Servers {
  servers(scope: Scope): { name: string }[];
}

/** One text of an entry, and how near it is. */
interface Match {
  id: number;
  position: number;
  outline: string;
  score: number;
}

/** Finds the skills and examples that are nearest to a task. */
export class LibrarySearch implements Library {
  readonly #store: LibraryStore;
  readonly #catalog: Servers;
  readonly #embeddings: Pick<Embeddings, "model" | "vectorsOf">;

  constructor(
    store: LibraryStore,
    catalog: Servers,
    embeddings: Pick<Embeddings, "model" | "vectorsOf">,
  ) {
    this.#store = store;
    this.#catalog = catalog;
    this.#embeddings = embeddings;
  }

  async nearest(reader: LibraryReader, task: string): Promise<Nearest> {
    const { revision } = this.#store;
    const viewer = this.#viewerOf({ ...reader, revision });
    const [skills = [], examples = []] = await this.#rank(["skill", "example"], viewer, task);
    const close = (skills[0]?.score ?? 0) >= CLOSENESS.close;
    const few = this.#store.skillsOf(viewer).size <= SHOWN.skills;
    const isShown = ({ id, score }: Match) =>
      few || (score >= CLOSENESS.near && this.#store.body<"skill">(id).uses.length === 0);
    const shown = close ? leaders(skills) : skills.slice(0, SHOWN.skills).filter(isShown);
    return {
      revision,
      close,
      skills: shown.slice(0, SHOWN.skills).map((match) => this.#cardOf(match)),
      examples: leaders(examples.filter(({ score }) => score >= CLOSENESS.example))
        .slice(0, SHOWN.examples)
        .flatMap(({ id }) => this.#store.body<"example">(id) ?? []),
    };
  }

  async searchSkills(reader: LibraryReader, query: string): Promise<SkillCard[]> {
    const [skills = []] = await this.#rank(["skill"], this.#viewerOf(reader), query);
    return leaders(skills.filter(({ score }) => score >= CLOSENESS.near))
      .slice(0, SHOWN.skills)
      .map((match) => this.#cardOf(match));
  }

  async skillNames(reader: LibraryReader): Promise<string[]> {
    return [...this.#store.skillsOf(this.#viewerOf(reader)).keys()];
  }

  async skill(reader: LibraryReader, name: string): ReturnType<Library["skill"]> {
    const id = this.#store.skillsOf(this.#viewerOf(reader)).get(name);
    return id === undefined ? null : this.#store.body<"skill">(id);
  }

  #viewerOf(reader: LibraryReader): Viewer {
    return { ...reader, servers: this.#catalog.servers(reader.servers).map(({ name }) => name) };
  }

  #cardOf({ id, position }: Match): SkillCard {
    const skill = this.#store.body<"skill">(id);
    return cardOf(skill, skill.uses[position] ?? skill.uses[0]);
  }

  /** For each kind, its entries with their nearest text, the best first. */
  async #rank(kinds: LibraryKind[], viewer: Viewer, task: string): Promise<Match[][]> {
    const asked = outlineOf(task);
    const lists = kinds.map((kind) => {
      const candidates = this.#store.candidates(kind, viewer, asked);
      const texts = candidates.map(({ outlines }) => outlines);
      const scores = closenessByWords(asked, texts, kind === "skill");
      const matches = candidates.flatMap(({ id, outlines }, at) =>
        outlines.map((outline, position) => {
          return { id, position, outline, score: scores[at]?.[position] ?? 0 };
        }),
      );
      return matches.sort(byScore);
    });
    const compared = lists.flatMap((matches) => matches.slice(0, COMPARED));
    const cosines = compared.length > 0 && (await this.#cosines(asked, compared));
    return lists.map((matches) => {
      const scored = matches.map((match) => {
        if (!cosines) return match;
        return { ...match, score: withMeaning(match.score, cosines.get(match) ?? 0) };
      });
      return [...Map.groupBy(scored.sort(byScore), ({ id }) => id).values()].flatMap((own) =>
        own.slice(0, 1),
      );
    });
  }

  /** A text is embedded when it is first compared, in the task's own request. */
  async #cosines(asked: string, matches: Match[]): Promise<Map<Match, number> | undefined> {
    const model = this.#embeddings.model();
    if (!model) return undefined;
    const stored = ({ id, position }: Match) => this.#store.vector(id, position, model);
    const vectors = new Map(matches.map((match) => [match, stored(match)]));
    const missing = matches.filter((match) => !vectors.get(match));
    const [task, ...made] =
      (await this.#embeddings.vectorsOf([asked, ...missing.map(({ outline }) => outline)])) ?? [];
    if (!task) return undefined;
    for (const [at, match] of missing.entries()) {
      vectors.set(match, made[at]);
      this.#store.saveVector(match.id, match.position, model, made[at] as Int8Array);
    }
    return new Map([...vectors].map(([match, own]) => [match, cosine(task, own as Int8Array)]));
  }
}

/** Ties go by the text, so that the order in which entries were saved changes no prompt. */
const byScore = (a: Match, b: Match) =>
  b.score - a.score || Number(a.outline > b.outline) - Number(a.outline < b.outline);

function leaders(matches: Match[]): Match[] {
  return matches.filter(({ score }) => score >= (matches[0]?.score ?? 0) - BEHIND);
}
