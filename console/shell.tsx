import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import type { Identity } from "../client/index.ts";
import { useAccess } from "./access.ts";
import { Navigation } from "./navigation.tsx";
import { useWatchedWaits, WaitingContext } from "./operations/waiting.ts";
import { Empty, Problem } from "./parts/states.tsx";
import { placeOf } from "./places.tsx";
import { type Route, useRoute } from "./route.ts";

export function Shell({ reached, signOut }: { reached: boolean; signOut(): void }) {
  const route = useRoute();
  const { tenant } = useAccess().identity as Identity;
  const path = route.path.join("/") || "chat";
  const main = useRef<HTMLElement>(null);
  const focusMain = () => main.current?.focus();
  useEffect(() => {
    const title = route.path[1] ?? placeOf(route)?.title ?? "No such page";
    document.title = `${title} · ${tenant} · Baton`;
    if (!main.current?.contains(document.activeElement)) focusMain();
  }, [path]);

  return (
    <Watched closely={path === "inbox"}>
      <div class="shell">
        <button type="button" class="skip" onClick={focusMain}>
          Skip to the page
        </button>
        <Navigation route={route} signOut={signOut} />
        <main ref={main} tabIndex={-1}>
          {!reached && (
            <p class="offline" role="status">
              Baton cannot be reached. Runs are kept, and an open session picks up where it was.
            </p>
          )}
          <Content key={path} route={route} />
        </main>
      </div>
    </Watched>
  );
}

/** Apart from the shell, so that news of waits redraws only what shows them. */
function Watched({ closely, children }: { closely: boolean; children: ComponentChildren }) {
  const waiting = useWatchedWaits(closely ? 3_000 : 15_000);
  return <WaitingContext.Provider value={waiting}>{children}</WaitingContext.Provider>;
}

function Content({ route }: { route: Route }) {
  const { role } = useAccess();
  const [error, retry] = useErrorBoundary();
  const place = placeOf(route);
  if (error) return <Problem error={error} retry={retry} />;
  if (!place) {
    return (
      <Empty title="There is no such page">
        <p>Check the address, or choose a page from the navigation.</p>
      </Empty>
    );
  }
  if (place.configures && role !== "configure") {
    return (
      <Empty title="This key may only run agents">
        <p>
          For this page, sign in with a key whose role is <code>configure</code>.
        </p>
      </Empty>
    );
  }
  return <>{place.page(route)}</>;
}
