import { createHash } from "node:crypto";
import type { ConsentDescription } from "@cloudflare/workers-oauth-provider";
import { html, raw } from "hono/html";
import { clipEnd } from "../../api/text.ts";

const NAME_CHARACTERS = 80;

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

/** `html` escapes every value. `consent.headers` has the cookie that ties the form to this browser. */
export function consentPage(
  client: ConsentDescription,
  consent: { handle: string; headers: Headers },
  fault?: string,
): Promise<Response> {
  // Control characters could hide or reorder the words around the name.
  const name = clipEnd(client.clientName.replace(/[\p{Cc}\p{Cf}]/gu, ""), NAME_CHARACTERS);
  const publisher = client.clientDomain
    ? html`This app is published by <strong>${client.clientDomain}</strong>.`
    : "This app chose its own name, which nobody has checked.";
  const where = client.redirectIsLoopback ? ", which is a program on this computer" : "";
  const body = html`<h1>Let “<bdi>${name}</bdi>” use Baton?</h1>
<p>${publisher} Access goes to <strong>${client.redirectHost}</strong>${where}.
Go on only if you have just asked that app to connect.</p>
<p>It can then call all of your tenant's tools, run its agents, answer their approvals and spend its
budget. It does not get your key. To end its access, revoke or rotate the key.</p>
${fault && html`<p role="alert">${fault}</p>`}
<form method="post">
<input type="hidden" name="handle" value="${consent.handle}">
<label for="key">Your Baton key</label>
<input id="key" name="key" type="password" placeholder="baton_…" autocomplete="off" required>
<button name="decision" value="allow">Allow</button>
<button name="decision" value="deny" formnovalidate>Deny</button>
</form>`;
  return page(body, fault ? 400 : 200, consent.headers);
}

export function refusalPage(cause: string, status: number): Promise<Response> {
  const body = html`<h1>The app was not connected</h1>
<p role="alert">${cause}</p>
<p>Go back to the app and connect again. If this repeats, remove Baton there and add it again.</p>`;
  return page(body, status, new Headers());
}

async function page(body: unknown, status: number, headers: Headers): Promise<Response> {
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
