import { useEffect, useState } from "preact/hooks";

const PAGES = ["sessions", "catalog", "configuration", "usage"] as const;

export type Route =
  { page: "chat" | (typeof PAGES)[number] } | { page: "session"; session: string };

/** A session's name needs no escaping in a URL. */
export const sessionLink = (name: string): string => `#/sessions/${name}`;

function currentRoute(): Route {
  const [, first, session] = location.hash.split("/");
  if (first === "sessions" && session) return { page: "session", session };
  return { page: PAGES.find((page) => page === first) ?? "chat" };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = () => setRoute(currentRoute());
    update();
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}
