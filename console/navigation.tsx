import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Identity } from "../client/index.ts";
import { useAccess } from "./access.ts";
import { moment, whole } from "./format.ts";
import { useWaiting } from "./operations/waiting.ts";
import { Brand, Icon } from "./parts/icon.tsx";
import { CONFIGURE, OPERATE, type Place, placeOf } from "./places.tsx";
import { link, type Route } from "./route.ts";
import { switchTheme } from "./theme.ts";

/** A side bar. On a narrow screen it is a top bar, whose menu covers the page while it is open. */
export function Navigation({ route, signOut }: { route: Route; signOut(): void }) {
  const { tenant, key } = useAccess().identity as Identity;
  const [open, setOpen] = useState(false);
  const toggle = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => setOpen(false), [location.hash]);

  function closeOnEscape(event: KeyboardEvent) {
    if (!open || event.key !== "Escape") return;
    setOpen(false);
    toggle.current?.focus();
  }

  const entry = (place: Place) => (
    <a
      key={place.name}
      href={link([place.name])}
      aria-label={place.title}
      aria-describedby={place.name === "inbox" ? "waiting-count" : undefined}
      aria-current={place === placeOf(route) ? "page" : undefined}
      onClick={(event) => event.currentTarget.hash === location.hash && setOpen(false)}
    >
      <Icon name={place.icon} />
      <span>{place.title}</span>
      {place.name === "inbox" && <WaitingCount id="waiting-count" />}
    </a>
  );
  return (
    <nav aria-label="Console" class={open ? "open" : undefined} onKeyDown={closeOnEscape}>
      <div class="top">
        <Brand />
        <p class="tenant">
          <span>
            Tenant <b>{tenant}</b>
          </span>
          {key.expires_at && <small>until {moment(key.expires_at)}</small>}
        </p>
        <button ref={toggle} type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name={open ? "cross" : "menu"} /> Menu {!open && <WaitingCount />}
        </button>
      </div>
      <div class="menu">
        <div class="links">{OPERATE.map(entry)}</div>
        <div class="links">
          <h2>Configure</h2>
          {CONFIGURE.map(entry)}
        </div>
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
      </div>
    </nav>
  );
}

function WaitingCount({ id }: { id?: string }) {
  const { count, runs } = useWaiting();
  if (count === 0) return null;
  const text = `${whole(count)}${runs.value?.next === null ? "" : "+"}`;
  return (
    <span id={id} class="count" role="img" aria-label={`${text} waiting`}>
      {text}
    </span>
  );
}
