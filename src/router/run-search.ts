import { parseExact } from "../api/exact-json.ts";
import { RunPage, RunQuery } from "../api/run-search.ts";
import { callersTenant } from "./context.ts";
import { route } from "./route.ts";

export const runSearchRoute = route(
  "GET /runs",
  {
    id: "searchRuns",
    summary: "Search the tenant's runs, newest first",
    query: RunQuery,
    replies: { 200: RunPage },
  },
  async (context, { query }) => {
    const page = await callersTenant(context).searchRuns(query);
    return { ...page, data: page.data.map((body) => parseExact(body)) };
  },
);
