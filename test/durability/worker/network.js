import { env } from "cloudflare:workers";
import { tick } from "./clock.js";

/** Host names that a stored state holds, each with the origin of today's mock. */
const routes = env.TEST_ROUTES && JSON.parse(env.TEST_ROUTES);
const send = globalThis.fetch;

globalThis.fetch = async (address, init) => {
  try {
    return await send(routes ? rerouted(new URL(address)) : address, init);
  } finally {
    tick();
  }
};

function rerouted({ host, pathname, search }) {
  if (!routes[host]) throw new Error(`The test has no mock for ${host}.`);
  return new URL(pathname + search, routes[host]).href;
}
