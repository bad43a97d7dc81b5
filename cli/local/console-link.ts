import type { StateFolder } from "./state.ts";

/** A way into the console, signed in. Output that is no terminal may be a log, and gets no key. */
export function consoleLink(origin: string, key: string, state: StateFolder): string {
  const link = `${origin}/#key=${encodeURIComponent(key)}`;
  if (process.stdout.isTTY) return link;
  state.write(
    "console.html",
    `<!doctype html><title>Baton</title><meta http-equiv="refresh" content="0; url=${link}">`,
  );
  return `open ${state.path("console.html")}`;
}
