import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, existsSync, statSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { CliError, reasonOf } from "../errors.ts";
import { withProgress } from "../progress-bar.ts";

// Why not node-llama-cpp's `resolveModelFile`: it checks no hash, cannot list a repository of
// safetensors, and tries a failing hub 150 times, for some 12 minutes, before the next model gets a turn.

const LISTING_TIMEOUT_MS = 15_000;
/** Only attempts that brought no bytes count. */
const FRUITLESS_ATTEMPTS = 3;

const HubFile = z.object({
  path: z.string(),
  size: z.number(),
  oid: z.hex(),
  /** Large files only. This `oid` is the SHA-256 of the content. */
  lfs: z.object({ oid: z.hex() }).optional(),
});
export type HubFile = z.infer<typeof HubFile>;

/** The files at the top of a Hugging Face repository. */
export async function listFiles(repo: string): Promise<HubFile[]> {
  const response = await get(`api/models/${repo}/tree/main`, {
    signal: AbortSignal.timeout(LISTING_TIMEOUT_MS),
  });
  const listing = z.array(HubFile).safeParse(await response.json().catch(() => undefined));
  if (!listing.success) throw new CliError("the answer was not a list of files");
  // Names become paths on disk.
  return listing.data.filter((file) => /^\w[\w.+-]*$/.test(file.path));
}

/** Downloads a file, going on from where an earlier try stopped. `target` appears only whole. */
export async function download(repo: string, file: HubFile, target: string): Promise<void> {
  if (existsSync(target)) return;
  const partial = `${target}.${file.oid.slice(0, 12)}.partial`;
  await withProgress(`Downloading ${file.path}`, file.size, async (report) => {
    for (let fruitless = 0; sizeOf(partial) < file.size; ) {
      const before = sizeOf(partial);
      let reason = "the download stopped short";
      try {
        await fetchRest(`${repo}/resolve/main/${file.path}`, partial, report);
      } catch (error) {
        reason = reasonOf(error);
      }
      if (sizeOf(partial) > before) fruitless = 0;
      else if (++fruitless < FRUITLESS_ATTEMPTS) await sleep(500 * fruitless);
      else throw new CliError(reason);
    }
  });
  if (file.lfs && (await sha256Of(partial)) !== file.lfs.oid) {
    await rm(partial);
    throw new CliError(`${file.path} arrived damaged; the next start downloads it again`);
  }
  await rename(partial, target);
}

async function fetchRest(route: string, partial: string, report: (done: number) => void) {
  const response = await get(route, { headers: { range: `bytes=${sizeOf(partial)}-` } });
  const resumed = response.status === 206;
  let done = resumed ? sizeOf(partial) : 0;
  await pipeline(
    async function* () {
      for await (const chunk of response.body ?? []) {
        done += chunk.length;
        report(done);
        yield chunk;
      }
    },
    createWriteStream(partial, { flags: resumed ? "a" : "w" }),
  );
}

async function get(
  route: string,
  init: { headers?: Record<string, string>; signal?: AbortSignal },
): Promise<Response> {
  const { HF_ENDPOINT, HF_TOKEN } = process.env;
  const url = new URL(`${(HF_ENDPOINT || "https://huggingface.co").replace(/\/$/, "")}/${route}`);
  const headers = { ...init.headers, ...(HF_TOKEN && { authorization: `Bearer ${HF_TOKEN}` }) };
  const response = await fetch(url, { ...init, headers }).catch((error: unknown) => {
    throw new CliError(`${url.host} cannot be reached (${reasonOf(error)})`);
  });
  if (response.ok) return response;
  await response.body?.cancel();
  const hint = response.status === 401 ? " (no such repository, or it needs HF_TOKEN)" : "";
  throw new CliError(`${url.host} answered ${response.status}${hint}`);
}

function sizeOf(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.size ?? 0;
}

async function sha256Of(file: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file, { highWaterMark: 1 << 22 })) hash.update(chunk);
  return hash.digest("hex");
}
