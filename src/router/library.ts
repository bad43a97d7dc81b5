import type * as z from "zod";
import { Example, ExampleConfig, WrittenExample } from "../api/examples.ts";
import { Name } from "../api/names.ts";
import { pageOf } from "../api/replies.ts";
import { Skill, SkillConfig, SkillName } from "../api/skills.ts";
import { PageQuery } from "../api/tenants.ts";
import { callersSession, callersTenant } from "./context.ts";
import { type Route, route } from "./route.ts";
import { savingRoutes } from "./saving.ts";

function keptRoutes(Kind: "Skill" | "Example", view: z.ZodType): Route[] {
  const kind = Kind.toLowerCase() as Lowercase<typeof Kind>;
  const params = { name: Name };
  return [
    route(
      `GET /${kind}s`,
      {
        id: `list${Kind}s`,
        summary: `List the ${kind}s`,
        query: PageQuery,
        replies: { 200: pageOf(view) },
      },
      (context, { query }) => callersTenant(context).listLibrary(kind, query),
    ),
    route(
      `GET /${kind}s/{name}`,
      { id: `get${Kind}`, summary: `Read the ${kind}`, params, replies: { 200: view } },
      (context, { name }) => callersTenant(context).getFromLibrary(kind, name),
    ),
    route(
      `DELETE /${kind}s/{name}`,
      { id: `delete${Kind}`, summary: `Delete the ${kind}`, params, replies: { 204: null } },
      (context, { name }) => callersTenant(context).deleteFromLibrary(kind, name),
    ),
  ];
}

export const libraryRoutes = [
  ...keptRoutes("Skill", Skill),
  ...savingRoutes("Skill", {
    name: SkillName,
    body: SkillConfig,
    view: Skill,
    save: (context, name, body, { condition }) =>
      callersTenant(context).putSkill(name, body, condition),
  }),
  ...keptRoutes("Example", Example),
  ...savingRoutes("Example", {
    body: ExampleConfig,
    changed: WrittenExample,
    view: Example,
    async save(context, name, body, { condition, saved }) {
      // A changed copy of a run is still its user's alone.
      const { session, run, user } = (saved ?? {}) as Partial<Example>;
      const example =
        "run" in body
          ? { name, ...(await callersSession(context, body.session).solution(body.run)), ...body }
          : { name, ...body, ...(run && { session, run, user }) };
      return callersTenant(context).putExample(example, condition);
    },
  }),
];
