import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Miniflare } from "miniflare";

/** What an isolate holds, in MB. Compiled wasm, SQLite's caches and workerd's own are outside it. */
export interface IsolateMemory {
  /** JavaScript objects, with the runtime's objects that V8 collects. */
  heap: number;
  /** Array buffers and strings kept outside the heap. */
  buffers: number;
  /** The whole length of every WebAssembly.Memory, touched or not. */
  wasm: number;
}

export const totalOf = ({ heap, buffers, wasm }: IsolateMemory): number => heap + buffers + wasm;

type HeapUsage = Record<"usedSize" | "embedderHeapUsedSize" | "backingStorageSize", number>;
type Handle = { objectId: string };

const MB = 1024 * 1024;

/** Reads the memory of Baton's isolate. `worker` must have been given an `inspectorPort`. */
export async function inspectIsolate(worker: Miniflare) {
  const socket = new WebSocket(new URL("/core:user:baton", await worker.getInspectorURL()));
  const messages = new EventEmitter();
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    messages.emit(String(message.id ?? message.method), message);
  };
  await once(socket, "open");

  let lastId = 0;
  async function ask<Result>(method: string, params = {}): Promise<Result> {
    socket.send(JSON.stringify({ id: ++lastId, method, params }));
    const [{ result, error }] = await once(messages, String(lastId));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  const created = once(messages, "Runtime.executionContextCreated");
  await ask("Runtime.enable");
  const { result: prototype } = await ask<{ result: Handle }>("Runtime.evaluate", {
    expression: "WebAssembly.Memory.prototype",
    contextId: (await created)[0].params.context.id,
  });

  async function heapAndBuffers() {
    const usage = await ask<HeapUsage>("Runtime.getHeapUsage");
    const heap = (usage.usedSize + usage.embedderHeapUsedSize) / MB;
    return { heap, buffers: usage.backingStorageSize / MB };
  }

  /** V8's figures leave wasm memories out. Finding them collects all garbage first. */
  async function collected(): Promise<IsolateMemory> {
    const objectGroup = "memories";
    const finding = ask<{ objects: Handle }>("Runtime.queryObjects", {
      prototypeObjectId: prototype.objectId,
      objectGroup,
    });
    // Asked at once, since a busy Worker makes new garbage while an answer is on its way.
    const rest = heapAndBuffers();
    const { objects } = await finding;
    const { result } = await ask<{ result: { value: number } }>("Runtime.callFunctionOn", {
      objectId: objects.objectId,
      functionDeclaration:
        "function () { return this.reduce((sum, { buffer }) => sum + buffer.byteLength, 0); }",
    });
    await ask("Runtime.releaseObjectGroup", { objectGroup });
    return { ...(await rest), wasm: result.value / MB };
  }

  return {
    /** What is in use now, after a full collection. */
    collected,
    /** The most that was in use during `work`, with a full collection before each reading. */
    peakInUse: (work: Promise<unknown>) => peakDuring(work, collected, 500),
    /** The most that was held during `work`, garbage too. Wasm memory only grows, so it is read last. */
    async peakHeld(work: Promise<unknown>): Promise<IsolateMemory> {
      const peak = await peakDuring(
        work,
        async () => ({ ...(await heapAndBuffers()), wasm: 0 }),
        10,
      );
      return { ...peak, wasm: (await collected()).wasm };
    },
    close: () => socket.close(),
  };
}

export type Isolate = Awaited<ReturnType<typeof inspectIsolate>>;

async function peakDuring(
  work: Promise<unknown>,
  read: () => Promise<IsolateMemory>,
  pauseMs: number,
): Promise<IsolateMemory> {
  let working = true;
  const sample = async () => {
    let peak = await read();
    while (working) {
      await sleep(pauseMs);
      const now = await read();
      if (totalOf(now) > totalOf(peak)) peak = now;
    }
    return peak;
  };
  const done = work.finally(() => {
    working = false;
  });
  return (await Promise.all([sample(), done]))[0];
}
