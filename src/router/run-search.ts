import { parseExact } from "../api/exact-json.ts";
import { RunPage, RunQuery } from "../api/run-search.ts";
import { Comparison, ComparisonQuery, RunSummary, SummaryQuery } from "../api/run-summary.ts";
import { callersTenant } from "./context.ts";
import { route } from "./route.ts";

const searchRoute = route(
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

export const runIndexRoutes = [
  searchRoute,
  route(
    "GET /runs/summary",
    {
      id: "summarizeRuns",
      summary: "Add up the tenant's runs by hour, day, agent or version",
      query: SummaryQuery,
      replies: { 200: RunSummary },
    },
    (context, { query }) => callersTenant(context).summarizeRuns(query),
  ),
  route(
    "GET /agents/{name}/comparison",
    {
      id: "compareVersions",
      summary: "Compare two versions of the agent on their runs",
      query: ComparisonQuery,
      replies: { 200: Comparison },
    },
    (context, { name, query }) => callersTenant(context).compareVersions(name, query),
  ),
];
