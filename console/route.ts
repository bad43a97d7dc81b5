import { useLayoutEffect, useState } from "preact/hooks";

/** `#/runs/a?status=failed` has the path `["runs", "a"]` and the query `{status: "failed"}`. */
export interface Route {
  path: string[];
  query: Record<string, string | undefined>;
}

/** A parameter that is empty, null or undefined is left out of the address. */
export type Query = Record<string, string | number | null | undefined>;

export function link(path: string[], query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const parts = path.map((part) => encodeURIComponent(part).replaceAll("%3A", ":"));
  return `#/${parts.join("/")}${search.size > 0 ? `?${search}` : ""}`;
}

export const sessionLink = (name: string): string => link(["sessions", name]);
export const runLink = (session: string, run: string): string =>
  link(["sessions", session], { run });

/** With `replace`, Back does not return to the present address. */
export function go(to: string, { replace = false } = {}): void {
  if (replace) location.replace(to);
  else location.hash = to;
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function routeOf(hash: string): Route {
  const [, path = "", search = ""] = /^#\/([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return {
    path: path.split("/").filter(Boolean).map(decoded),
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const update = () => setHash(location.hash);
    update();
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return routeOf(hash);
}
