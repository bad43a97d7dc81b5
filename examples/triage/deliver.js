// Sends a hook what GitHub would for a new issue, signed as GitHub signs it.
import { createHmac, randomUUID } from "node:crypto";

const [url] = process.argv.slice(2);
const secret = process.env.GITHUB_WEBHOOK_SECRET;
if (!url || !secret) {
  console.error("Usage: node --env-file=.env deliver.js <the hook's URL>");
  process.exit(1);
}

const body = JSON.stringify({
  action: "opened",
  issue: { number: 41, title: "Crash on start", body: "It stops with a TypeError since 2.1." },
});
const response = await fetch(url, {
  method: "POST",
  headers: {
    "content-type": "application/json",
    "x-github-event": "issues",
    "x-github-delivery": randomUUID(),
    "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
  },
  body,
});
console.log(response.status, await response.text());
