import { createHash } from "node:crypto";
import { BatonError } from "../../api/errors.ts";
import { FILE_LIMITS, FileName } from "../../api/files.ts";
import type { ChatMessage, ChatRequest } from "../../api/openai.ts";
import { extensionOf, mediaTypeOf } from "../../runs/files/media-types.ts";
import { FILE_WORDS } from "../../runs/files/wording.ts";
import { type InlineFile, readBase64, readDataUrl } from "../inline-files.ts";

type Part = Exclude<ChatMessage["content"], string | null | undefined>[number];

type Attachment = InlineFile & { digest: string };

/**
 * Takes the images and files out of a request, and leaves their names. A session that `remembers`
 * has those of the earlier messages already. The `latest` are those of the user's last message.
 */
export function takeAttachments(request: ChatRequest, remembers: boolean) {
  const found = new Map<string, Attachment>();
  const latest = new Map<string, Attachment>();
  const last = request.messages.findLastIndex(({ role }) => role === "user");
  const messages = request.messages.map((message, at): ChatMessage => {
    const { role, content } = message;
    if (role !== "user" || !Array.isArray(content) || (remembers && at < last)) return message;
    const parts = content.map((part) => {
      const file = attachmentIn(part);
      if (!file && at === last && (part.image_url || part.file)) throw notInline(part);
      if (!file) return part;
      // A file that was sent again keeps its name, and another of that name gets its digest.
      const isOther = (found.get(file.name) ?? file).digest !== file.digest;
      const name = isOther ? `${file.digest}-${[...file.name].slice(-200).join("")}` : file.name;
      found.set(name, { ...file, name });
      if (at === last) latest.set(name, { ...file, name });
      return { type: "text", text: FILE_WORDS.inMessage(name) };
    });
    return { ...message, content: parts };
  });
  if (found.size > FILE_LIMITS.attachments) {
    const message = `messages: they hold over ${FILE_LIMITS.attachments} images and files. Start a new chat.`;
    throw new BatonError("too_large", message);
  }
  return {
    request: { ...request, messages },
    attachments: [...found.values()],
    latest: [...latest.values()],
  };
}

function attachmentIn({ image_url: image, file }: Part): Attachment | undefined {
  const data = (typeof image === "string" ? image : image?.url) ?? file?.file_data ?? "";
  // OpenAI's reference has `file_data` as bare base64, and its guide as a data URL.
  const { bytes = image ? undefined : readBase64(data), type } = readDataUrl(data) ?? {};
  if (!bytes?.length) return undefined;
  const digest = createHash("sha256").update(bytes).digest("hex").slice(0, 8);
  const given = FileName.safeParse(file?.filename?.split(/[/\\]/).at(-1)).data;
  const content_type = mediaTypeOf(given ?? "", type);
  const name = given ?? `${image ? "image" : "file"}-${digest}.${extensionOf(content_type)}`;
  return { name, content_type, bytes, digest };
}

function notInline({ type }: Part): BatonError {
  return new BatonError(
    "invalid_request",
    `messages: send the part of type "${type}" as a data URL, such as data:image/png;base64,... Baton fetches no other.`,
  );
}
