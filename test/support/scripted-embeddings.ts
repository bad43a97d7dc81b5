import { json } from "node:stream/consumers";
import { serveOnLoopback } from "./loopback.ts";

/** Words of one group mean the same. Each group is one dimension. */
const MEANINGS = [/umbrella|rain/i, /hungry|recipe/i, /owe|invoice/i, /bug|issue/i];

export function scriptedVector(text: string, dimensions = 8): number[] {
  return Array.from({ length: dimensions }, (_, at) => {
    const meaning = MEANINGS[at];
    return meaning ? Number(meaning.test(text)) : 0.1;
  });
}

interface Asked {
  path: string | undefined;
  authorization: string | undefined;
  model: string;
  input: string[];
}

/** An `/embeddings` with scripted vectors. `before` may wait, or give the reply to send instead. */
export async function startScriptedEmbeddings() {
  const script = {
    requests: [] as Asked[],
    dimensions: 8,
    before: (_: Asked): Promise<unknown> | { status: number; body: unknown } | undefined =>
      undefined,
  };
  const { origin, close } = await serveOnLoopback(async (request, response) => {
    const body = (await json(request)) as Pick<Asked, "model" | "input">;
    const asked = { ...body, path: request.url, authorization: request.headers.authorization };
    script.requests.push(asked);
    const instead = Object(await script.before(asked));
    const data = asked.input.map((text, index) => ({
      index,
      embedding: scriptedVector(text, script.dimensions),
    }));
    // The order of `data` is not promised.
    const usual = { data: data.reverse(), usage: { prompt_tokens: 10 * data.length } };
    response.writeHead(instead.status ?? 200, { "content-type": "application/json" });
    response.end(JSON.stringify(instead.body ?? usual));
  });
  return Object.assign(script, { url: `${origin}/v1`, close });
}
