// The floor: a bare Durable Object that does a run's network and storage work, and nothing else.
import { DurableObject } from "cloudflare:workers";

/** @typedef {{ SESSION: DurableObjectNamespace, MODEL: string, SERVER: string }} Env */

/** @extends {DurableObject<Env>} */
class Floor extends DurableObject {
  /**
   * @param {DurableObjectState} ctx
   * @param {Env} env
   */
  constructor(ctx, env) {
    super(ctx, env);
    ctx.storage.sql.exec("CREATE TABLE IF NOT EXISTS log (id INTEGER PRIMARY KEY, text TEXT)");
  }

  /**
   * Three model turns and ten tool calls, with one row written for each.
   * @override
   * @param {Request} request
   */
  async fetch(request) {
    const messages = [{ role: "user", content: await request.text() }];
    let reply = "";
    for (let turn = 0; turn < 3; turn++) {
      reply = await this.#exchange(`${this.env.MODEL}/chat/completions`, { messages, turn });
      for (let a = 0; turn < 2 && a < 5; a++) {
        const params = { name: "add", arguments: { a, b: 1 } };
        await this.#exchange(this.env.SERVER, {
          jsonrpc: "2.0",
          id: a,
          method: "tools/call",
          params,
        });
      }
    }
    return new Response(reply);
  }

  /**
   * @param {string} url
   * @param {object} body
   */
  async #exchange(url, body) {
    const headers = { "mcp-method": "tools/call" };
    const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
    const text = await response.text();
    this.ctx.storage.sql.exec("INSERT INTO log (text) VALUES (?)", text);
    return text;
  }
}

// It is served as Baton is, so it has Baton's three classes.
export class Session extends Floor {}
export class Tenant extends Floor {}
export class Directory extends Floor {}

export default {
  /**
   * @param {Request} request
   * @param {Env} env
   */
  fetch: (request, env) => env.SESSION.getByName(new URL(request.url).pathname).fetch(request),
};
