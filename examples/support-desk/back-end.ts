// All that needs Baton's key. The page does the rest itself, with its user's token.
import { Hono } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { csrf } from "hono/csrf";
import type { Baton } from "../../client/index.ts";
import { shopKeyOf } from "./shop.ts";

/** What the desk knows of each, and tells the agent. */
const USERS = new Map([
  ["ada", "Ada Berg, a member of the tea club since 2021."],
  ["bob", "Bob Okafor, a new customer."],
]);
const CRONS = new Map([
  ["weekly", "0 9 * * MON"],
  ["every-minute", "* * * * *"],
]);

export function backEnd(baton: () => Baton) {
  const api = new Hono<{ Variables: { user: string } }>().use(csrf());

  // A stand-in for your own sign-in: it takes the visitor's word for who they are.
  api.post("/sign-in/:user", (context) => {
    setCookie(context, "user", context.req.param("user"), { httpOnly: true, sameSite: "Strict" });
    return context.json({});
  });
  api.post("/sign-out", (context) => {
    deleteCookie(context, "user");
    return context.json({});
  });
  api.use(async (context, next) => {
    const user = getCookie(context, "user") ?? "";
    if (!USERS.has(user)) return context.text("Sign in first.", 401);
    context.set("user", user);
    return next();
  });

  api.post("/token", async ({ json, var: { user } }) => {
    const { token } = await baton()
      .user(user)
      .createToken({
        agents: ["support", "ticket"],
        context: USERS.get(user),
        // Here customers confirm their own refunds. Without this, only a key could.
        approve: true,
      });
    return json({ user, token, url: baton().url });
  });

  api.post("/connect", async ({ json, var: { user } }) => {
    const headers = { authorization: shopKeyOf(user) };
    return json(await baton().user(user).credentials.put("shop", { headers }));
  });

  api.get("/digest", async ({ json, var: { user } }) => {
    const [schedule] = (await baton().schedules.list({ user })).data;
    const often = [...CRONS].find(([, cron]) => cron === schedule?.cron)?.[0] ?? "never";
    return json({ often, next: schedule?.next_run_at });
  });
  api.put("/digest", async ({ json, req, var: { user } }) => {
    const { often, timezone } = await req.json<{ often: string; timezone: string }>();
    const [name, cron] = [`${user}:digest`, CRONS.get(often)];
    if (!cron) return json((await baton().schedules.delete(name)) ?? {});
    const task = { agent: "support", input: "Sum up my orders.", user, session: name };
    return json(await baton().schedules.put(name, { ...task, cron, timezone }));
  });

  api.get("/export", async ({ var: { user } }) => {
    const { body } = await baton().user(user).export();
    const headers = { "content-disposition": `attachment; filename="${user}.jsonl"` };
    return new Response(body, { headers });
  });
  api.delete("/account", async (context) => {
    deleteCookie(context, "user");
    return context.json(await baton().user(context.var.user).delete());
  });

  return api.onError((error, context) => context.text(error.message, 500));
}
