import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import path from "node:path";
import envPaths from "env-paths";
import { CliError, reasonOf } from "../errors.ts";
import { lock } from "../lock.ts";
import { CONFIG_FILES } from "./convert/checkpoint.ts";
import { convertToGguf, readCheckpoint } from "./convert/convert.ts";
import { download, type HubFile, listFiles } from "./hub.ts";

/** Best first. The last is there for networks that let no GGUF through. */
const DEFAULT_MODELS = [
  "unsloth/Qwen3-4B-Instruct-2507-GGUF:Q4_K_M",
  "Qwen/Qwen3-1.7B-GGUF:Q8_0",
  "ggml-org/SmolLM3-3B-GGUF:Q4_K_M",
  "HuggingFaceTB/SmolLM3-3B",
];
/** Much weaker, so having it in the cache does not stop the search for one of the others. */
const LAST_RESORT = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
/** Safetensors above this size are converted to 4 bits. A smaller model would lose too much. */
const FOUR_BITS_ABOVE_BYTES = 5e9;

/** What is taken from a repository of GGUF files when no quantization is named. */
const QUANTIZATIONS = ["Q4_K_M", "Q8_0"];
const REPOSITORY = /^(\w[\w.-]*\/\w[\w.-]*)(?::([\w.-]+))?$/;

export interface ModelFile {
  name: string;
  /** A GGUF file. */
  file: string;
}

/** The first of `choices` that is in the cache, or else the first that can be downloaded. */
export async function bestModel(
  choices = DEFAULT_MODELS,
  lastResort = LAST_RESORT,
): Promise<ModelFile> {
  const kept = choices.find((choice) => existsSync(cacheFile(choice)));
  for (const choice of kept ? [kept] : [...choices, lastResort]) {
    try {
      return await fromHub(choice);
    } catch (error) {
      console.error(`Could not download ${choice}: ${reasonOf(error)}.`);
    }
  }
  throw new CliError(
    "No model could be downloaded. Name one on this machine with --model, or use --endpoint.",
  );
}

/** `choice` is a GGUF file, a folder of safetensors, or `owner/repository[:quantization]`. */
export async function findModel(choice: string): Promise<ModelFile> {
  const found = statSync(choice, { throwIfNoEntry: false });
  const place = path.resolve(choice);
  if (found?.isFile()) return { name: path.basename(place, ".gguf"), file: place };
  if (found) return fromFolder(place);
  if (!REPOSITORY.test(choice) || choice.endsWith(".gguf")) {
    throw new CliError(
      `There is no ${place}. --model takes a .gguf file, a folder of safetensors or a Hugging Face repository such as Qwen/Qwen3-1.7B-GGUF. To name a model of your own endpoint, add --endpoint.`,
    );
  }
  return fromHub(choice).catch((error: unknown) => {
    throw new CliError(`Could not download ${choice}: ${reasonOf(error)}.`);
  });
}

async function fromFolder(folder: string): Promise<ModelFile> {
  const checkpoint = readCheckpoint(folder);
  const versions = readdirSync(folder)
    .filter((name) => CONFIG_FILES.includes(name) || isWeights(name))
    .map((name) => statSync(path.join(folder, name)))
    .map(({ size, mtimeMs }) => [size, mtimeMs]);
  const digest = createHash("sha256")
    .update(JSON.stringify([folder, versions]))
    .digest("hex");
  const name = path.basename(folder);
  const file = await cached(`${name}-${digest.slice(0, 12)}`, (target) =>
    convertToGguf(checkpoint, target),
  );
  return { name, file };
}

async function fromHub(choice: string): Promise<ModelFile> {
  const [, repo = choice, quantization] = REPOSITORY.exec(choice) ?? [];
  const file = await cached(choice, async (target) => {
    const files = await listFiles(repo);
    console.error(`Getting ${choice}, once, into ${path.dirname(target)}`);
    const gguf = pickGguf(files, quantization);
    await (gguf ? download(repo, gguf, target) : downloadAndConvert(repo, files, target));
  });
  return { name: choice, file };
}

function pickGguf(files: HubFile[], quantization: string | undefined): HubFile | undefined {
  const ggufs = files.filter(({ path }) => /^(?!mmproj).*(?<!-of-\d+)\.gguf$/.test(path));
  const [wanted] = (quantization ? [quantization] : QUANTIZATIONS).flatMap((ending) => {
    const pattern = new RegExp(`(^|[-._])${ending.replaceAll(".", "\\.")}\\.gguf$`, "i");
    return ggufs.filter(({ path }) => pattern.test(path));
  });
  if (wanted) return wanted;
  if (!quantization && ggufs.length <= 1) return ggufs[0];
  const names = ggufs.map(({ path }) => path).join(", ") || "none";
  throw new CliError(`after the colon, name the end of one of its GGUF files (${names})`);
}

async function downloadAndConvert(repo: string, files: HubFile[], target: string): Promise<void> {
  const folder = `${target}.source`;
  mkdirSync(folder, { recursive: true });
  const fetchAll = async (wanted: (name: string) => boolean) => {
    for (const file of files.filter((file) => wanted(file.path))) {
      await download(repo, file, path.join(folder, file.path));
    }
  };
  await fetchAll((name) => CONFIG_FILES.includes(name));
  // This refuses a model that cannot be converted before its weights are downloaded.
  const checkpoint = readCheckpoint(folder);
  await fetchAll(isWeights);
  const bytes = files.reduce((sum, file) => sum + (isWeights(file.path) ? file.size : 0), 0);
  await convertToGguf(checkpoint, target, bytes > FOUR_BITS_ABOVE_BYTES ? 4 : 8);
  rmSync(folder, { recursive: true });
}

function isWeights(name: string): boolean {
  return name.endsWith(".safetensors");
}

function cacheFile(name: string): string {
  const folder =
    process.env.BATON_MODELS || path.join(envPaths("baton", { suffix: "" }).cache, "models");
  return path.resolve(folder, `${name.replace(/[/:]/g, "--")}.gguf`);
}

/** The cache's file of that name. If it is missing, one process at a time tries to `make` it. */
async function cached(name: string, make: (target: string) => Promise<void>): Promise<string> {
  const file = cacheFile(name);
  if (existsSync(file)) return file;
  mkdirSync(path.dirname(file), { recursive: true });
  let release = await lock(`${file}.lock`, 1000);
  if (!release) console.error(`Waiting for another Baton, which is preparing ${file}`);
  release ??= await lock(`${file}.lock`, Number.POSITIVE_INFINITY);
  try {
    if (!existsSync(file)) await make(file);
    return file;
  } finally {
    release?.();
  }
}
