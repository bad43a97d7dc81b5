import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { type ModelRequest, startScriptedModel } from "../../test/support/scripted-model.ts";

/**
 * A request's title and hash. What it quotes from Baton and the tools is left out of the hash, so
 * that a reply outlasts a change in the wording of a signature or an error.
 */
export function nameOf(request: string): string {
  const own = request.replace(/^<quoted>$.*?^<\/quoted>$/gms, "");
  const title = (/.*/.exec(request)?.[0] ?? "").replace("Write the skill", "").match(/\w+/g);
  const hash = createHash("sha256").update(own).digest("hex").slice(0, 12);
  return `${title?.join("-").toLowerCase()}.${hash}`;
}

/**
 * An endpoint that replays the model-written replies in `folder`. A request that has none is
 * refused, and written to `pending` for a writer to answer.
 */
export async function replayTeacher(folder: string, pending?: string) {
  const missing = new Set<string>();
  if (pending) mkdirSync(pending, { recursive: true });
  const server = await startScriptedModel(({ messages }: ModelRequest) => {
    const request = messages.map(({ content }) => content).join("\n\n");
    const name = nameOf(request);
    const reply = path.join(folder, `${name}.model-written.md`);
    const open = pending && path.join(pending, `${name}.request.md`);
    if (existsSync(reply)) {
      if (open) rmSync(open, { force: true });
      return readFileSync(reply, "utf8");
    }
    missing.add(name);
    if (open) writeFileSync(open, `${request}\n`);
    return { status: 400, content: `There is no ${reply}.` };
  });
  const endpoint = {
    base_url: server.url,
    model: "replayed-teacher",
    context_tokens: 200_000,
    max_output_tokens: 16_000,
  };
  return { endpoint, missing, close: server.close };
}
