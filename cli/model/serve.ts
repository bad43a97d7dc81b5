import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import type { z } from "zod";
import type { EndpointConfig } from "../../src/api/endpoints.ts";
import { CliError, reasonOf } from "../errors.ts";
import { listen } from "../loopback.ts";
import { completionsApp } from "./completions.ts";
import { Engine, type EngineOptions } from "./engine.ts";
import { bestModel, findModel } from "./library.ts";

export interface ModelOptions extends EngineOptions {
  /** As `--model` takes it. By default, the best model that can be had. */
  model?: string;
  /** By default any free port, and a random key. */
  port?: number;
  key?: string;
  /** A folder for the prefix cache. It is emptied first, and removed at the end. */
  scratch?: string;
}

export interface ModelServer {
  /** The body for `PUT /v1/endpoints/{name}`. */
  endpoint: z.input<typeof EndpointConfig> & { api_key: string; context_tokens: number };
  port: number;
  hardware: string;
  close(): Promise<void>;
}

/** Serves a local model as a Chat Completions endpoint on loopback, downloading it if need be. */
export async function serveModel(options: ModelOptions = {}): Promise<ModelServer> {
  const { name, file } = await (options.model ? findModel(options.model) : bestModel());
  const { key = randomUUID(), scratch = path.join(tmpdir(), `baton-${randomUUID()}`) } = options;
  const engine = await Engine.load(file, scratch, options).catch((error: unknown) => {
    throw new CliError(`Cannot load ${file}: ${reasonOf(error)}`);
  });
  const removeScratch = () => rmSync(scratch, { recursive: true, force: true });
  removeScratch();
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  process.once("exit", removeScratch);

  const listener = await listen(options.port ?? 0, completionsApp(engine, name, key).fetch);
  return {
    endpoint: {
      base_url: `${listener.url}/v1`,
      model: name,
      api_key: key,
      context_tokens: engine.contextTokens,
      constrained_decoding: "llama.cpp",
    },
    port: listener.port,
    hardware: engine.hardware,
    async close() {
      await listener.close();
      await engine.close();
      process.off("exit", removeScratch);
      removeScratch();
    },
  };
}
