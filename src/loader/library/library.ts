import type { Example } from "../../api/examples.ts";
import type { Skill, SkillUse } from "../../api/skills.ts";
import type { Binding } from "../../interpreter/cell.ts";
import type { SkillSource } from "../../interpreter/read-skill.ts";
import type { Scope } from "../catalog/catalog.ts";
import type { OfferedTool } from "../text/offer.ts";

// A tenant's library is its skills and examples.

/** A stored format. */
export interface StoredSkill extends Skill, Pick<SkillSource, "parameters"> {
  /** What the servers' and tools' names in its code meant when it was saved. */
  bindings: Record<string, Binding>;
}

/** A stored format. */
export interface StoredExample extends Example {
  /** The tools that its cells call. */
  tools: OfferedTool[];
}

/** What a model is shown of a skill. Sessions store it. */
export interface SkillCard
  extends Pick<StoredSkill, "name" | "signature" | "description" | "parameters"> {
  /** The one that is nearest to the task. */
  use?: SkillUse;
}

/** Whose part of the library is read, and as of when. */
export interface LibraryReader {
  agent: string;
  servers: Scope;
  user?: string;
  /** Without one, the library as it is now. */
  revision?: number;
}

/** What to show with a task. The nearest of each kind comes first. */
export interface Nearest {
  revision: number;
  skills: SkillCard[];
  /** A skill is so near that the tools can be left out. */
  close: boolean;
  examples: StoredExample[];
}

/** A tenant's library, as a session reads it. Each call crosses to another object. */
export interface Library {
  nearest(reader: LibraryReader, task: string): Promise<Nearest>;
  searchSkills(reader: LibraryReader, query: string): Promise<SkillCard[]>;
  skillNames(reader: LibraryReader): Promise<string[]>;
  skill(reader: LibraryReader, name: string): Promise<StoredSkill | null>;
}

export function cardOf(skill: StoredSkill, use?: SkillUse): SkillCard {
  const { name, signature, description, parameters } = skill;
  return { name, signature, description, parameters, use };
}
