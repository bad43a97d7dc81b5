import { describe, expect, test } from "vitest";
import { checkUrl, guardedFetch, MAX_REDIRECTS } from "../../../src/tenants/security/outbound.ts";

const HOME = "https://api.example.com";
const POST = {
  method: "POST",
  body: "content",
  headers: { authorization: "Bearer k", "x-key": "k" },
};

/** Nothing here connects: `redirects` maps a URL to the status and location that it answers. */
function guarded(redirects = {}, local = false) {
  const sent = [];
  const fetch = async (url, { method, headers, body, redirect, signal }) => {
    sent.push({ url, method, headers: Object.fromEntries(headers), body, redirect, signal });
    const [status, location] = redirects[url] ?? [200];
    return new Response(null, { status, headers: location ? { location } : {} });
  };
  return { sent, fetch: guardedFetch({ local, fetch }) };
}

describe("when deployed", () => {
  test.each([
    "http://example.com/",
    "ftp://example.com/",
    "https://localhost/",
    "https://LOCALHOST./",
    "https://app.localhost/",
    "https://printer.local/",
    "https://db.internal./",
    "https://router.home.arpa/",
    "https://intranet/",
    "https://example.com@localhost/",
    "https://127.0.0.1/",
    "https://10.0.0.1:8443/",
    "https://2130706433/",
    "https://0x7f.1/",
    "https://[::1]/",
    "https://[::ffff:10.0.0.1]/",
  ])("%s is refused, at first and as a redirect", async (url) => {
    expect(() => checkUrl(url, { local: false })).toThrow("public");
    const { fetch, sent } = guarded({ [`${HOME}/`]: [302, url] });
    await expect(fetch(url.replace("example.com@", ""))).rejects.toThrow("public");
    await expect(fetch(HOME)).rejects.toThrow("public");
    expect(sent.map((request) => request.url)).toEqual([`${HOME}/`]);
  });

  test.each([
    "https://example.com:8443/mcp?a=1",
    "https://local.example.com./",
    "https://1.example.com/",
  ])("%s is allowed", async (url) => {
    expect((await guarded().fetch(url)).status).toBe(200);
  });

  test("a refusal shows no secret of the URL", () => {
    expect(() => checkUrl("http://ann:pw@example.com/key?token=1", { local: false })).toThrow(
      "Baton does not connect to http://example.com: use a public https:// URL.",
    );
  });
});

test("local mode allows loopback, and still only HTTP", () => {
  expect(() => checkUrl("http://127.0.0.1:8000/v1", { local: true })).not.toThrow();
  expect(() => checkUrl("file:///notes", { local: true })).toThrow("http://");
});

describe.each([false, true])("a redirect (local: %s)", (local) => {
  test("within the host keeps the request whole", async () => {
    const { fetch, sent } = guarded({ [`${HOME}/mcp`]: [307, "/mcp/"] }, local);
    const { signal } = new AbortController();
    await fetch(`${HOME}/mcp`, { ...POST, signal });
    expect(sent[1]).toMatchObject({ ...POST, url: `${HOME}/mcp/`, redirect: "manual" });
    expect(sent[1].signal).toBe(signal);
  });

  test("with 303 turns a POST into a GET", async () => {
    const { fetch, sent } = guarded({ [`${HOME}/a`]: [303, "/b"] }, local);
    await fetch(new Request(`${HOME}/a`, POST));
    expect(Buffer.from(sent[0].body).toString()).toBe("content");
    expect(sent[1]).toMatchObject({ method: "GET", body: null });
  });

  test.each(["https://other.example.com/", `${HOME}:8443/`])(
    "to %s takes no header along, nor back",
    async (other) => {
      const { fetch, sent } = guarded(
        { [`${HOME}/a`]: [302, other], [other]: [302, `${HOME}/b`] },
        local,
      );
      await fetch(`${HOME}/a`, { headers: { ...POST.headers, accept: "text/event-stream" } });
      const bare = { accept: "text/event-stream", "user-agent": "Baton" };
      expect(sent.slice(1).map((request) => request.headers)).toEqual([bare, bare]);
    },
  );

  test.each([301, 302, 303, 307, 308])(
    "of a POST to another host by %i is refused",
    async (status) => {
      const { fetch, sent } = guarded(
        { [`${HOME}/`]: [status, "https://other.example.com/"] },
        local,
      );
      await expect(fetch(HOME, POST)).rejects.toThrow("Give the final URL");
      expect(sent).toHaveLength(1);
    },
  );
});

test("redirects are followed up to their limit, and not at all if the caller asks", async () => {
  const chain = Object.fromEntries(
    Array.from({ length: 9 }, (_, n) => [`${HOME}/${n + 1}`, [302, `/${n}`]]),
  );
  const { fetch } = guarded(chain);
  expect((await fetch(`${HOME}/${MAX_REDIRECTS}`)).status).toBe(200);
  await expect(fetch(`${HOME}/${MAX_REDIRECTS + 1}`)).rejects.toThrow("redirected more than");
  expect((await fetch(`${HOME}/1`, { redirect: "manual" })).status).toBe(302);
});
