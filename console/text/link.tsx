import type { ComponentChildren } from "preact";

export function webAddress(text: string): URL | null {
  const url = URL.parse(text);
  return url?.protocol === "http:" || url?.protocol === "https:" ? url : null;
}

/** A link to an address that came from outside. Anything but http(s) stays text. */
export function OutsideLink(props: { to: string; class?: string; children: ComponentChildren }) {
  const href = webAddress(props.to)?.href;
  if (!href) return <span>{props.children}</span>;
  return (
    <a class={props.class} href={href} title={href} target="_blank" rel="noopener noreferrer">
      {props.children}
    </a>
  );
}
