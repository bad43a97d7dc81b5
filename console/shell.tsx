import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import type { Identity } from "../client/index.ts";
import { useAccess } from "./access.ts";
import { label, moment } from "./format.ts";
import { CatalogPage } from "./pages/catalog.tsx";
import { ConfigurationPage } from "./pages/configuration.tsx";
import { NewChatPage } from "./pages/new-chat.tsx";
import { SessionsPage } from "./pages/sessions.tsx";
import { UsagePage } from "./pages/usage.tsx";
import { Brand, Icon } from "./parts/icon.tsx";
import { Empty, Problem } from "./parts/states.tsx";
import { useLoad } from "./requests.ts";
import { type Route, sessionLink, useRoute } from "./route.ts";
import { SessionPage } from "./session/page.tsx";
import { switchTheme } from "./theme.ts";

const LINKS = [
  ["chat", "New chat", "plus"],
  ["sessions", "Sessions", "sessions"],
  ["catalog", "Catalog", "search"],
  ["configuration", "Configuration", "sliders"],
  ["usage", "Usage", "bars"],
] as const;

export function Shell({ reached, signOut }: { reached: boolean; signOut(): void }) {
  const route = useRoute();
  const { tenant, key } = useAccess().identity as Identity;
  const place = route.page === "session" ? route.session : label(route.page);
  const main = useRef<HTMLElement>(null);
  const focusMain = () => main.current?.focus();
  useEffect(() => {
    document.title = `${place} · ${tenant} · Baton`;
    if (!main.current?.contains(document.activeElement)) focusMain();
  }, [place]);

  return (
    <div class="shell">
      <button type="button" class="skip" onClick={focusMain}>
        Skip to the page
      </button>
      <nav aria-label="Console">
        <Brand />
        <p class="tenant">
          <span>
            Tenant <b>{tenant}</b>
          </span>
          {key.expires_at && <small>until {moment(key.expires_at)}</small>}
        </p>
        <div class="links">
          {LINKS.map(([page, title, icon]) => (
            <a
              key={page}
              href={`#/${page}`}
              aria-current={route.page === page ? "page" : undefined}
            >
              <Icon name={icon} />
              <span>{title}</span>
            </a>
          ))}
        </div>
        <RecentSessions open={route.page === "session" ? route.session : null} place={place} />
        <div class="links last">
          <button type="button" onClick={switchTheme}>
            <Icon name="contrast" />
            <span>Light or dark</span>
          </button>
          <button type="button" onClick={signOut}>
            <Icon name="leave" />
            <span>Sign out</span>
          </button>
        </div>
      </nav>
      <main ref={main} tabIndex={-1}>
        {!reached && (
          <p class="offline" role="status">
            Baton cannot be reached. Runs are kept, and an open session picks up where it was.
          </p>
        )}
        <Content key={`${route.page}/${place}`} route={route} />
      </main>
    </div>
  );
}

function Content({ route }: { route: Route }) {
  const { role } = useAccess();
  const [error, retry] = useErrorBoundary();
  if (error) return <Problem error={error} retry={retry} />;
  switch (route.page) {
    case "chat":
      return <NewChatPage />;
    case "session":
      return <SessionPage name={route.session} />;
    case "sessions":
      return <SessionsPage />;
    case "catalog":
      return <CatalogPage />;
    case "configuration":
      return role === "configure" ? <ConfigurationPage /> : <RunOnly />;
    case "usage":
      return role === "configure" ? <UsagePage /> : <RunOnly />;
  }
}

function RunOnly() {
  return (
    <Empty title="This key may only run agents">
      <p>
        It can chat, browse sessions and search the catalog. For this page, sign in with a key whose
        role is <code>configure</code>.
      </p>
    </Empty>
  );
}

function RecentSessions({ open, place }: { open: string | null; place: string }) {
  const { baton } = useAccess();
  const sessions = useLoad(() => baton.listSessions({ limit: 12 }), [place]).value?.data ?? [];
  return (
    <div class="links recent">
      {sessions.length > 0 && <h2>Recent</h2>}
      {sessions.map(({ name, agent }) => (
        <a key={name} href={sessionLink(name)} aria-current={name === open ? "page" : undefined}>
          <span>{name}</span>
          <small>{agent}</small>
        </a>
      ))}
    </div>
  );
}
