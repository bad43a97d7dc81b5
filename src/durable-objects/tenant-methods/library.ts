import { checkCalling, checkSkillName } from "../../agent/library/refusals.ts";
import type { Example } from "../../api/examples.ts";
import type { SkillConfig } from "../../api/skills.ts";
import type { PageQuery } from "../../api/tenants.ts";
import type { Library } from "../../loader/library/library.ts";
import type { LibraryKind } from "../../loader/library/library-store.ts";
import { libraryView, saveExample, saveSkill } from "../../loader/library/saving.ts";
import { type Condition, check } from "../../tenants/config/saved.ts";
import type { Implementing, Methods } from "./types.ts";

export const libraryMethods = {
  async putSkill(life, name: string, config: SkillConfig, condition?: Condition) {
    checkSkillName(name);
    const parts = await life.current();
    return saveSkill({ ...parts, catalog: await parts.names() }, name, config, () =>
      check(parts, "skill", name, condition),
    );
  },

  async putExample(life, example: Example, condition?: Condition) {
    const parts = await life.current();
    checkCalling(parts.store.get("agent", example.agent).value, example);
    const catalog = await parts.names();
    check(parts, "example", example.name, condition);
    if (example.user !== undefined) parts.users.confirm(example.user);
    return saveExample({ ...parts, catalog }, example);
  },

  listLibrary(life, kind: LibraryKind, query: PageQuery) {
    const { data, next } = life.live.library.list(kind, query);
    return { data: data.map(libraryView), next };
  },

  getFromLibrary: (life, kind: LibraryKind, name: string) =>
    libraryView(life.live.library.get(kind, name)),
  deleteFromLibrary: (life, kind: LibraryKind, name: string) =>
    life.live.library.delete(kind, name),

  nearest: (life, reader, task) => life.live.librarySearch.nearest(reader, task),
  searchSkills: (life, reader, query) => life.live.librarySearch.searchSkills(reader, query),
  skillNames: (life, reader) => life.live.librarySearch.skillNames(reader),
  skill: (life, reader, name) => life.live.librarySearch.skill(reader, name),
} satisfies Methods & Implementing<Library>;
