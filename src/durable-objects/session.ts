import { DurableObject } from "cloudflare:workers";
import type { Env } from "./env.ts";

export class Session extends DurableObject<Env> {
  async erase(): Promise<void> {
    await this.ctx.storage.deleteAll();
  }

  async eraseIfIdleSince(_time: number): Promise<boolean> {
    await this.erase();
    return true;
  }
}
