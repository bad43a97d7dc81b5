import type { ConsentDescription } from "@cloudflare/workers-oauth-provider";
import { html } from "hono/html";
import { clipEnd } from "../../api/text.ts";
import { htmlPage } from "../html-page.ts";

const NAME_CHARACTERS = 80;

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
  return htmlPage(body, fault ? 400 : 200, consent.headers);
}

export function refusalPage(cause: string, status: number): Promise<Response> {
  const body = html`<h1>The app was not connected</h1>
<p role="alert">${cause}</p>
<p>Go back to the app and connect again. If this repeats, remove Baton there and add it again.</p>`;
  return htmlPage(body, status);
}
