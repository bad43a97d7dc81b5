import { html } from "hono/html";
import { visible } from "../api/text.ts";
import type { CredentialHolder } from "../tenants/admission/admission.ts";
import type { AppContext } from "./context.ts";
import { htmlPage } from "./html-page.ts";

// Baton cannot tell who is at a browser, so it asks them before their account is connected to a
// user. It asks on the way back: whoever forwards a link could leave out any earlier page, by
// sending the authorization server's URL in its place.

/** No page can set or remove this header, and after a redirect through another origin it says so. */
export function isUnaskedBrowser({ req }: AppContext): boolean {
  return (req.header("sec-fetch-site") ?? "same-origin") !== "same-origin";
}

/** Its form sends the same request again, now from Baton's own origin. */
export function connectPage({ req }: AppContext, { user, server }: CredentialHolder) {
  const fields = Object.entries(req.query()).map(
    ([name, value]) => html`<input type="hidden" name="${name}" value="${value}">`,
  );
  const who = html`<strong><bdi>${visible(user)}</bdi></strong>`;
  return htmlPage(html`<h1>Connect your account at “${server}”?</h1>
<p>The app's user ${who} will be able to read and change whatever your account can.</p>
<p role="alert">Go on only if you are that user, and have just asked the app to connect.
If someone sent you this link, close this page: they would get your account.</p>
<form>${fields}<button>I am ${who}: connect</button></form>`);
}
