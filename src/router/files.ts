import * as z from "zod";
import { BatonError } from "../api/errors.ts";
import { FileName, type FileRef, SessionFile } from "../api/files.ts";
import { UserId } from "../api/names.ts";
import { pageOf } from "../api/replies.ts";
import { PageQuery } from "../api/tenants.ts";
import type { Upload } from "../runs/files/upload.ts";
import { checkUser } from "./audience.ts";
import { type AppContext, addressOf, callersSession } from "./context.ts";
import { route } from "./route.ts";

const params = { name: FileName };
const BYTES = { "*/*": z.string().meta({ format: "binary" }) };

const UploadQuery = z.object({
  user: UserId.optional().describe(
    "The end user whose session it is. It makes a session that has no run yet theirs.",
  ),
});

/** Types that a browser would run, or that Baton's own middleware reads. */
const ACTIVE_TYPE = /(?:html|[/+]xml|xsl|script\d*|css|wasm)$|event-stream|^multipart\//;

export const fileRoutes = [
  route(
    "GET /sessions/{session}/files",
    {
      id: "listFiles",
      summary: "List a session's files",
      query: PageQuery,
      replies: { 200: pageOf(SessionFile) },
    },
    (context, { session, query: { after, limit } }) =>
      callersSession(context, session).listFiles(after, limit),
  ),
  route(
    "PUT /sessions/{session}/files/{name}",
    {
      id: "putFile",
      summary: "Upload a file, or replace it",
      params,
      query: UploadQuery,
      bytes: BYTES,
      replies: { 200: SessionFile },
    },
    (context, { session, name, query: { user } }) => {
      const { req } = context;
      const content_type = req.header("content-type");
      if (/^multipart\/form-data/i.test(content_type ?? "")) {
        const message =
          "Send the file's own bytes as the body, not a form. With curl, use -T FILE.";
        throw new BatonError("invalid_request", message);
      }
      const length = req.header("content-length");
      return uploadFile(context, session, {
        name,
        content_type,
        size: length === undefined ? undefined : Number(length),
        body: req.raw.body ?? new Blob([]).stream(),
        user,
      });
    },
  ),
  route(
    "GET /sessions/{session}/files/{name}",
    { id: "getFile", summary: "Download a file", params, replies: { 200: BYTES } },
    async (context, { session, name }) => {
      const { file, body } = await callersSession(context, session).getFile(name);
      const whole = body.pipeThrough(new FixedLengthStream(file.size));
      return new Response(whole, { headers: downloadHeaders(file) });
    },
  ),
  route(
    "DELETE /sessions/{session}/files/{name}",
    { id: "deleteFile", summary: "Delete a file", params, replies: { 204: null } },
    (context, { session, name }) => callersSession(context, session).deleteFile(name),
  ),
];

/** The one way from a route to a stored file. It creates the session if there is none. */
export function uploadFile(context: AppContext, session: string, upload: Upload) {
  const { caller } = context.var;
  checkUser(caller, upload.user);
  const own = { ...upload, user: caller.user ?? upload.user, epoch: caller.epoch };
  return callersSession(context, session).putFile(addressOf(context, session), own);
}

/** The type, the disposition and the policy each keep a file from running as a page of this origin. */
function downloadHeaders({ name, content_type }: FileRef): HeadersInit {
  const plain = name.replace(/[^\w .()-]/g, "_");
  const exact = encodeURIComponent(name).replace(
    /['()*]/g,
    (sign) => `%${sign.charCodeAt(0).toString(16)}`,
  );
  return {
    "content-type": ACTIVE_TYPE.test(content_type) ? "application/octet-stream" : content_type,
    "content-disposition": `attachment; filename="${plain}"; filename*=UTF-8''${exact}`,
    "content-security-policy": "sandbox; default-src 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "private, no-store, no-transform",
  };
}
