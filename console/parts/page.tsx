import type { ComponentChildren } from "preact";

export function Page(props: { title: string; lead: string; children: ComponentChildren }) {
  return (
    <div class="page">
      <header>
        <h1>{props.title}</h1>
        <p class="muted">{props.lead}</p>
      </header>
      {props.children}
    </div>
  );
}

/** A heading that begins with # is that of a column of numbers. */
export function Table(props: { label: string; columns: string[]; children: ComponentChildren }) {
  // For a narrow screen, where tables.css writes each cell's title above it.
  const titles = props.columns.map((column, at) => [
    `--column-${at + 1}`,
    JSON.stringify(column.replace("#", "")),
  ]);
  return (
    <div class="card table">
      <table aria-label={props.label} style={Object.fromEntries(titles)}>
        <thead>
          <tr>
            {props.columns.map((column) => (
              <th key={column} class={column.startsWith("#") ? "number" : undefined}>
                {column.replace("#", "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{props.children}</tbody>
      </table>
    </div>
  );
}
