import type * as z from "zod";
import { Example, ExampleConfig } from "../api/examples.ts";
import { Name } from "../api/names.ts";
import { pageOf } from "../api/replies.ts";
import { Skill, SkillConfig, SkillName } from "../api/skills.ts";
import { PageQuery } from "../api/tenants.ts";
import { callersSession, callersTenant } from "./context.ts";
import { type Route, route } from "./route.ts";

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
  route(
    "PUT /skills/{name}",
    {
      id: "putSkill",
      summary: "Save the skill",
      params: { name: SkillName },
      body: SkillConfig,
      replies: { 200: Skill },
    },
    (context, { name, body }) => callersTenant(context).putSkill(name, body),
  ),
  ...keptRoutes("Example", Example),
  route(
    "PUT /examples/{name}",
    {
      id: "putExample",
      summary: "Save the example",
      body: ExampleConfig,
      replies: { 200: Example },
    },
    async (context, { name, body }) => {
      const example =
        "run" in body
          ? { name, ...(await callersSession(context, body.session).solution(body.run)), ...body }
          : { name, ...body };
      return callersTenant(context).putExample(example);
    },
  ),
];
