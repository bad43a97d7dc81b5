import { isBatonError } from "../../api/errors.ts";
import { isReplaySession } from "../../api/names.ts";
import type { SessionSummary } from "../../api/tenants.ts";
import type { User } from "../../api/users.ts";
import type { ExportPage, ExportPosition } from "../../tenants/users/user-data.ts";
import { type AppContext, callersSession, callersTenant } from "../context.ts";
import { withChildren } from "../history.ts";

const line = (value: object) => new TextEncoder().encode(`${JSON.stringify(value)}\n`);

/** JSON Lines, a page or a session at a time. The last line shows that nothing was cut off. */
export async function* userExport(context: AppContext, about: User): AsyncGenerator<Uint8Array> {
  yield line({ user: about });
  for (let at: ExportPosition | null = { kind: 0, after: null }; at; ) {
    const page: ExportPage = await callersTenant(context).exportUserData(about.user, at);
    for (const item of page.data) {
      if (page.kind === "session") yield* sessionLines(context, about.user, item as SessionSummary);
      else yield line({ [page.kind]: item });
    }
    at = page.next;
  }
  yield line({ end: true });
}

/** A session that was erased since it was listed is left out, whoever has its name by now. */
async function* sessionLines(context: AppContext, user: string, { name }: SessionSummary) {
  // A replay's session is closed to its user, and its name cannot have passed to another.
  const own = await callersSession(context, name, isReplaySession(name) ? undefined : user)
    .export()
    .catch((error) => (isBatonError(error, "not_found") ? null : Promise.reject(error)));
  if (own) yield* withChildren(context, name, own);
}
