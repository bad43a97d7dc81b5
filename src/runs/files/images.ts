import { Buffer } from "node:buffer";
import { FILE_LIMITS, type FileRef } from "../../api/files.ts";
import { paragraphs } from "../../api/text.ts";
import type { FileParts, Message, Model, Sending } from "../../models/chat.ts";
import { Failure } from "../../models/failures.ts";
import type { RunFiles } from "./run-files.ts";
import { FILE_WORDS, type WhyNotShown } from "./wording.ts";

type Image = NonNullable<FileParts["images"]>[number];

/** The formats that every provider takes. Anthropic refuses an image whose type is misnamed. */
const FORMATS = {
  "image/png": /^89504e47/,
  "image/jpeg": /^ffd8ff/,
  "image/gif": /^47494638/,
  "image/webp": /^52494646.{8}57454250/,
};
/** llama.cpp and Ollama answer 500 to an image that their model cannot take. */
const ABOUT_IMAGES = /image|multi-?modal|vision|mmproj/i;

/** SVG is text, and is read as that. */
export const isImage = ({ content_type }: FileRef): boolean =>
  content_type.startsWith("image/") && content_type !== "image/svg+xml";

/** The parts that show a message's reader the images among `files`. */
export function imageParts(files: FileRef[] = []): Pick<FileParts, "files"> {
  const images = files.filter(isImage).slice(-FILE_LIMITS.imagesPerRequest);
  return images.length > 0 ? { files: images } : {};
}

const filesOf = (message: Message) => (message.role !== "assistant" && message.files) || [];

/**
 * The model, for messages that refer to images. No protocol says whether a model takes them, so
 * unless its endpoint does, they are sent. If that is refused, notes go in their place.
 */
export function withImages(model: Model, files: RunFiles): Model {
  const { endpoint } = model;
  if (!endpoint) return model;
  let onTrial = false;
  return {
    endpoint,
    prepare(request, signal, show) {
      if (!request.messages.some((message) => filesOf(message).length > 0)) {
        return model.prepare(request, signal, show);
      }
      let sending: Sending | undefined;
      return {
        used: () => sending?.used() ?? null,
        async send() {
          const takes = endpoint.images !== false && !files.refusedImages.has(endpoint.name);
          const messages = await sendable(request.messages, takes ? files : undefined);
          const sent = messages.some((message) => "images" in message && message.images?.length);
          onTrial = false;
          sending = model.prepare({ ...request, messages }, signal, show);
          return sending.send().catch((failure) => {
            onTrial = sent && endpoint.images === undefined && mayRefuseImages(failure);
            throw onTrial ? new Failure("endpoint_rejected", failure.message) : failure;
          });
        },
      };
    },
    adapt(refusal) {
      if (model.adapt?.(refusal)) return true;
      if (onTrial) files.refusedImages.add(endpoint.name);
      return onTrial;
    },
  };
}

function mayRefuseImages(failure: unknown): boolean {
  if (!(failure instanceof Failure)) return false;
  const { code, status, message } = failure;
  if (status === 413 || code === "endpoint_rejected") return status !== 401 && status !== 403;
  return status === 500 && ABOUT_IMAGES.test(message);
}

/** With each file as an image or a note. With no `files` to read, all are notes. */
async function sendable(messages: Message[], files?: RunFiles): Promise<Message[]> {
  const loaded = await load(messages.flatMap(filesOf), files);
  const sent: Message[] = [];
  // Chat Completions takes no image in a tool's result, so those follow the last of the results.
  let ofTools: Image[] = [];
  for (const [at, message] of messages.entries()) {
    if (message.role === "assistant") {
      sent.push(message);
      continue;
    }
    const { files: parts = [], ...fields } = message;
    const images: Image[] = [];
    const notes: string[] = [];
    for (const part of parts) {
      const image = loaded.get(part) ?? "size";
      if (typeof image === "string") notes.push(FILE_WORDS.imageNotShown(part.name, image));
      else images.push(image);
    }
    const content =
      notes.length > 0 ? paragraphs(message.content, notes.join("\n")) : message.content;
    sent.push({ ...fields, content, ...(message.role !== "tool" && { images }) });
    if (message.role === "tool") ofTools.push(...images);
    if (ofTools.length > 0 && messages[at + 1]?.role !== "tool") {
      sent.push({ role: "user", content: FILE_WORDS.imagesOfTools, images: ofTools });
      ofTools = [];
    }
  }
  return sent;
}

/** The latest images, as many as one request may hold. */
async function load(parts: FileRef[], files?: RunFiles) {
  const loaded = new Map<FileRef, Image | WhyNotShown>();
  let room = FILE_LIMITS.imageBytesPerRequest;
  const loading = parts.toReversed().map(async (part, at) => {
    if (!files) return loaded.set(part, "model");
    if (at >= FILE_LIMITS.imagesPerRequest || part.size > room) return loaded.set(part, "size");
    room -= part.size;
    return loaded.set(part, imageOf(await files.read(part)));
  });
  await Promise.all(loading);
  return loaded;
}

function imageOf(bytes: Uint8Array | null): Image | WhyNotShown {
  if (!bytes) return "gone";
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const start = buffer.toString("hex", 0, 12);
  const [type] = Object.entries(FORMATS).find(([, mark]) => mark.test(start)) ?? [];
  return type ? { type, base64: buffer.toString("base64") } : "format";
}
