import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { unescape as percentDecode } from "node:querystring";
import { isBatonError } from "../../api/errors.ts";
import { isObject } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import type { Returned } from "../../api/results.ts";
import { Unreachable } from "../session-services.ts";
import { extensionOf, mediaTypeOf } from "./media-types.ts";
import type { RunFiles, Staged } from "./run-files.ts";
import { FILE_WORDS } from "./wording.ts";

const STEM_CHARACTERS = 80;

/** The base64 in a block of MCP's. OpenAPI's binary replies, and any function's, take that shape. */
function base64In(block: Json): string | undefined {
  if (!isObject(block)) return undefined;
  const { type, data, blob, mimeType } = block;
  if (type === "resource" && typeof blob === "string") return blob;
  const isMedia = (type === "image" || type === "audio" || type === "file") && mimeType;
  return isMedia && typeof data === "string" ? data : undefined;
}

/**
 * Makes a file of each binary block of a result, and puts its name in place of the base64. Null if
 * there is none. It does not fail, since the call has been made and its result has to be stored.
 */
export function storeBlocks(
  files: RunFiles,
  tool: string,
  { value, content }: Returned,
): Promise<{ returned: Returned; staged?: Staged }> | null {
  const blocks = [value, content ?? []].flat().flatMap((block) => {
    const base64 = base64In(block);
    return base64 === undefined ? [] : fileOf(block as JsonObject, base64, tool);
  });
  return blocks.length > 0 ? store(files, blocks, { value, content }) : null;
}

async function store(
  files: RunFiles,
  blocks: ReturnType<typeof fileOf>[],
  { value, content }: Returned,
) {
  let staged: Staged | undefined;
  let fault: string | undefined;
  try {
    staged = await files.stage([...new Map(blocks.map(({ file }) => [file.name, file])).values()]);
  } catch (error) {
    if (!isBatonError(error) && !(error instanceof Unreachable)) throw error;
    fault = FILE_WORDS.notSaved(isBatonError(error) ? error.message : "").trim();
  }
  const replacements = new Map<Json, Json>(
    blocks.map(({ block, file }) => {
      const { data: _, blob: __, ...rest } = block;
      const kept: JsonObject = fault
        ? { error: fault }
        : { file: file.name, size: file.bytes.length };
      return [block, { ...rest, mimeType: file.content_type, ...kept }];
    }),
  );
  const replaced = (part: Json) => replacements.get(part) ?? part;
  const returned = {
    value: Array.isArray(value) ? value.map(replaced) : replaced(value),
    content: content?.map(replaced),
    files: staged?.files,
  };
  return { returned, staged };
}

/** The name ends in a digest, so that a tool replaces no file of the user's, nor its own last one. */
function fileOf(block: JsonObject, base64: string, tool: string) {
  const bytes = Buffer.from(base64, "base64");
  const last =
    typeof block.uri === "string" && /([^/\\?#]+)(?:[?#].*)?$/.exec(block.uri.slice(0, 2000))?.[1];
  const [, stem = "", own] =
    /^(.*?)(?:\.([a-z\d]{1,8}))?$/is.exec(last ? percentDecode(last) : "") ?? [];
  const plain = [...(stem || tool).normalize().replace(/[^\p{L}\p{N} _.-]/gu, "_")].slice(
    0,
    STEM_CHARACTERS,
  );
  const given = typeof block.mimeType === "string" ? block.mimeType : undefined;
  const content_type = mediaTypeOf(`.${own}`, given);
  const digest = createHash("sha256").update(bytes).digest("hex").slice(0, 8);
  const name = `${plain.join("")}-${digest}.${own ?? extensionOf(content_type)}`;
  return { block, file: { name, bytes, content_type } };
}
