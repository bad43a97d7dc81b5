import type { ComponentChildren } from "preact";
import { ConfigurationPage } from "./configuration/page.tsx";
import { InboxPage } from "./operations/inbox.tsx";
import { OverviewPage } from "./operations/overview.tsx";
import { RunsPage } from "./operations/runs.tsx";
import { SessionsPage } from "./operations/sessions.tsx";
import { UsagePage } from "./operations/usage.tsx";
import { CatalogPage } from "./pages/catalog.tsx";
import { NewChatPage } from "./pages/new-chat.tsx";
import type { IconName } from "./parts/icon.tsx";
import type { Route } from "./route.ts";
import { SessionPage } from "./session/page.tsx";

/** An entry of the navigation, and the pages under it. */
export interface Place {
  /** The first part of its pages' paths. */
  name: string;
  title: string;
  icon: IconName;
  /** A key whose role is `run` is told that it cannot see this. */
  configures?: boolean;
  /** A page keeps its state while the query changes, and starts afresh when the path does. */
  page(route: Route): ComponentChildren;
}

export const OPERATE: Place[] = [
  { name: "chat", title: "New chat", icon: "plus", page: () => <NewChatPage /> },
  { name: "inbox", title: "Inbox", icon: "inbox", page: () => <InboxPage /> },
  {
    name: "overview",
    title: "Overview",
    icon: "trend",
    page: ({ query }) => <OverviewPage query={query} />,
  },
  { name: "runs", title: "Runs", icon: "list", page: ({ query }) => <RunsPage query={query} /> },
  {
    name: "sessions",
    title: "Sessions",
    icon: "sessions",
    page: ({ path: [, name], query }) =>
      name ? <SessionPage name={name} /> : <SessionsPage query={query} />,
  },
  { name: "usage", title: "Usage", icon: "bars", configures: true, page: () => <UsagePage /> },
];

export const CONFIGURE: Place[] = [
  { name: "catalog", title: "Catalog", icon: "search", page: () => <CatalogPage /> },
  {
    name: "configuration",
    title: "Configuration",
    icon: "sliders",
    configures: true,
    page: (route) => <ConfigurationPage route={route} />,
  },
];

export function placeOf({ path: [first = "chat"] }: Route): Place | undefined {
  return [...OPERATE, ...CONFIGURE].find(({ name }) => name === first);
}
