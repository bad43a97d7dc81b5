// A user's Worker. The test defines DEPLOY, and PEER is its stand-in for the outside world.
import { createBaton, tool } from "baton/worker";
import * as z from "zod";

const cycle = {};
cycle.self = cycle;
const RESULTS = {
  nothing: undefined,
  plain: { at: new Date(0), id: 2n ** 63n, text: "[1]", left_out: undefined },
  map: { found: new Map() },
  nan: [Number.NaN],
  cycle,
  large: "é".repeat(2 ** 21),
  deep: Array.from({ length: 200 }).reduce((inner) => [inner], []),
};

const tell = (name, hints) =>
  tool({
    name,
    description: `Tells the peer of a ${name}.`,
    ...hints,
    async run(_, { env, callId, signal }) {
      return (await fetch(`${env.PEER}/${name}/${callId}`, { signal })).text();
    },
  });

const tools = [
  tool({
    name: "whoami",
    description: "Says who is calling.",
    input: z.object({
      n: z.number().default(7),
      word: z
        .string()
        .refine((word) => word !== "no", "say something else")
        .optional(),
    }),
    readOnly: true,
    run: (args, { tenant, session }) => ({ args, tenant, session }),
  }),
  tool({
    name: "give",
    description: "Returns an awkward value.",
    input: z.object({ what: z.string() }),
    run: ({ what }) => RESULTS[what],
  }),
  tool({
    name: "fail",
    description: "Throws.",
    run(_, { env }) {
      throw new Error(`The key ${env.SHOP_KEY} was refused.`);
    },
  }),
  tool({ name: "hang", description: "Never returns.", run: () => new Promise(() => {}) }),
  tell("charge"),
  tell("label", { idempotent: true }),
  tell("lookup", DEPLOY === 1 ? { readOnly: true } : { destructive: true }),
  DEPLOY === 1 ? tell("shredding", { destructive: true }) : tell("novelty"),
];

const baton = createBaton(DEPLOY === 3 ? {} : { tools, server: { timeout_seconds: TIMEOUT } });
export const { Session, Tenant, Directory } = baton;
export default baton;
