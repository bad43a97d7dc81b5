import type { Page, PageQuery } from "./types.ts";

/** Every item of a list, page by page: `all((page) => baton.agents.list(page))`. */
export async function* all<Item>(
  list: (query: PageQuery) => Promise<Page<Item>>,
): AsyncGenerator<Item, void> {
  let after: PageQuery["after"];
  do {
    const page: Page<Item> = await list({ after });
    yield* page.data;
    after = page.next;
  } while (after != null);
}
