import { takes } from "../support/agents.ts";

/** Tools over one world for each episode: an agent's, and those that set up and verify a task. */
export function startShop() {
  const worlds = new Map();
  const log = [];
  const tool = (name, act, more = {}) => ({
    name,
    ...more,
    handler(values, { meta }) {
      const episode = meta["baton/episode"];
      log.push({ name, episode, call: meta["baton/call"] });
      if (!worlds.has(episode)) worlds.set(episode, { refunded: [] });
      return act(values, worlds.get(episode));
    },
  });
  const shop = {
    log,
    /** Awaited inside each refund and each verification. */
    hold: async (_name) => {},
    names: () => log.map(({ name }) => name),
    servers: {
      shop: [
        tool("look", (_, world) => world.refunded, { annotations: { readOnlyHint: true } }),
        tool("label", () => "ok", { annotations: { idempotentHint: true } }),
        tool(
          "refund",
          async ({ order }, world) => {
            if (world.refunded.includes(order)) throw new Error("It is refunded already.");
            world.refunded.push(order);
            await shop.hold("refund");
            return "Refunded.";
          },
          { inputSchema: takes({ order: "integer" }) },
        ),
      ],
      backstage: [
        tool("reset", async ({ refunded = [] }, world) => {
          if (!Array.isArray(refunded)) throw new Error("Give a list.");
          await shop.hold("reset");
          return Object.assign(world, { refunded });
        }),
        tool(
          "check",
          async ({ refunded }, world) => {
            await shop.hold("check");
            const score = String(refunded) === String(world.refunded.toSorted()) ? 1 : 0;
            return { score, reason: `refunded: ${world.refunded}` };
          },
          { annotations: { readOnlyHint: true } },
        ),
        tool("say", ({ verdict }) => verdict),
      ],
    },
  };
  return shop;
}

export const refund = (order) => ({ server: "shop", tool: "refund", arguments: { order } });
export const backstage = (tool, values = {}) => ({ server: "backstage", tool, arguments: values });
export const verifies = (...refunded) => ({ verify: backstage("check", { refunded }) });
