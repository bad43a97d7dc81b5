import { createHash } from "node:crypto";
import { html, raw } from "hono/html";

const STYLE = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 30rem; margin: 10vh auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.4rem; overflow: hidden }
input, button { font: inherit; padding: .5rem 1rem; box-sizing: border-box }
input { width: 100%; margin: .25rem 0 1rem }
[role=alert] { border-left: 4px solid #d33; padding-left: .75rem }`;

// No form-action: browsers apply it to every redirect that follows, the client's own too.
const POLICY = [
  "default-src 'none'",
  `style-src 'sha256-${createHash("sha256").update(STYLE).digest("base64")}'`,
  "base-uri 'none'",
  "frame-ancestors 'none'",
].join("; ");

const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": POLICY,
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
  // Under no-referrer, a browser would give the form's origin as "null".
  "referrer-policy": "same-origin",
};

/** A page that asks a person something. It runs no script, and cannot be framed. */
export async function htmlPage(
  body: unknown,
  status = 200,
  headers = new Headers(),
): Promise<Response> {
  for (const [name, value] of Object.entries(HEADERS)) headers.set(name, value);
  const document = await html`<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Connect to Baton</title>
<style>${raw(STYLE)}</style>
<main>${body}</main>
</html>`;
  return new Response(document.toString(), { status, headers });
}
