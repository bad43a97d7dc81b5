import { unescape as percentDecode } from "node:querystring";
import { BatonError } from "../../api/errors.ts";
import { FILE_LIMITS, FileName } from "../../api/files.ts";
import type { UiPart } from "../../api/ui-messages.ts";
import { extensionOf, mediaTypeOf } from "../../runs/files/media-types.ts";
import { type InlineFile, readDataUrl, unlessRefused, uploadAll } from "../inline-files.ts";
import { validate } from "../validation.ts";
import { type Chat, ifMissing } from "./chat.ts";

const FILE_PATH = /\/v1\/sessions\/([^/]+)\/files\/([^/]+)$/;

/** The URL holds no token, since a message may be stored or shown anywhere. */
export function filePart(chat: Chat, filename: string, mediaType = mediaTypeOf(filename)) {
  const path = `/v1/sessions/${chat.name}/files/${encodeURIComponent(filename)}`;
  const url = new URL(path, chat.context.req.url).href;
  // `useChat` drops a streamed file's `filename`, and keeps its `providerMetadata`.
  return { type: "file", url, mediaType, providerMetadata: { baton: { filename } } } as const;
}

/** Stores the files that a message holds, and has `start` attach them and those that it points to. */
export async function withFiles(
  chat: Chat,
  parts: UiPart[],
  start: (names?: string[]) => Promise<unknown>,
): Promise<unknown> {
  const given = parts.filter(({ type }) => type === "file").map((part) => read(chat, part));
  if (given.length === 0) return start();
  if (given.length > FILE_LIMITS.attachments) {
    const message = `A message may have ${FILE_LIMITS.attachments} files. Send the rest in another.`;
    throw new BatonError("too_large", message);
  }
  const { context, session } = chat;
  const stored = await session.listFiles("", FILE_LIMITS.filesPerSession).catch(ifMissing);
  const taken = new Set(stored?.data.map(({ name }) => name));
  const added: InlineFile[] = [];
  const names = given.map(({ name: wanted, bytes, content_type }) => {
    if (!bytes) return wanted;
    const name = freeName(wanted, taken);
    taken.add(name);
    added.push({ name, bytes, content_type });
    return name;
  });
  return unlessRefused(
    () => uploadAll(context, chat.name, added, chat.user).then(() => start(names)),
    () => Promise.allSettled(added.map(({ name }) => session.deleteFile(name))),
  );
}

/** No URL is fetched. */
function read(chat: Chat, { url = "", filename, mediaType }: UiPart) {
  const data = readDataUrl(url);
  if (data) {
    const { bytes } = data;
    const content_type = mediaType || data.type;
    const name = filename || `attachment.${extensionOf(mediaTypeOf("", content_type))}`;
    return { name: validate(FileName, name, "A file's filename"), bytes, content_type };
  }
  const path = URL.parse(url, chat.context.req.url)?.pathname ?? "";
  const [, session = "", name = ""] = (FILE_PATH.exec(path) ?? []).map((part) =>
    percentDecode(part),
  );
  if (session === chat.name) return { name: validate(FileName, name, "A file's url") };
  throw new BatonError(
    "invalid_request",
    `A file's url must be a valid data: URL, or /v1/sessions/${chat.name}/files/{name} for one that is uploaded already. Baton fetches no other.`,
  );
}

/** Every pasted picture is "image.png", and none may replace the one that an earlier message shows. */
function freeName(name: string, taken: Set<string>): string {
  const dot = name.lastIndexOf(".") > 0 ? name.lastIndexOf(".") : name.length;
  let free = name;
  for (let count = 2; taken.has(free); count++) {
    free = `${name.slice(0, dot)} (${count})${name.slice(dot)}`;
  }
  return free;
}
