import { all, type Page, type PageQuery } from "../client/index.ts";

const LARGEST_PAGE = 1000;

/** The first `most` items of a list, in as few requests as its pages allow. */
export async function firstItems<Item>(
  most: number,
  list: (page: PageQuery) => Promise<Page<Item>>,
): Promise<Item[]> {
  const limit = Math.min(most, LARGEST_PAGE);
  const items: Item[] = [];
  for await (const item of all((page) => list({ ...page, limit }))) {
    if (items.push(item) === most) break;
  }
  return items;
}
