import { BatonError } from "../../api/errors.ts";
import type { PageQuery } from "../../api/tenants.ts";
import type { VersionQuery } from "../../api/versions.ts";
import {
  applyChange,
  type ChangeName,
  type ChangeResult,
  type ChangeValues,
  type Configuration,
} from "../../tenants/config/config-changes.ts";
import type { Kind } from "../../tenants/config/config-entries.ts";
import { listViews, type ViewState, viewOf } from "../../tenants/config/config-views.ts";
import { pinSession } from "../../tenants/config/hooks.ts";
import { type SavedKind, savedEntry } from "../../tenants/config/saved.ts";
import { getVersion, listVersions } from "../../tenants/config/versions.ts";
import { knownSecrets } from "../../tenants/security/known-secrets.ts";
import type { OAuthCallback } from "../../tenants/servers/authorizations.ts";
import type { Methods } from "./types.ts";

/** `change` for its callers, since `StubOf` cannot keep a type parameter. */
export interface Changing {
  change<Name extends ChangeName>(
    name: Name,
    ...values: ChangeValues<Name>
  ): Promise<ChangeResult<Name>>;
}

/** Patterns are costly to make, so only agents get them. */
async function stateFor({ patterns, outages }: Configuration, kind: Kind): Promise<ViewState> {
  return kind === "agent" ? { patterns: await patterns() } : { outages };
}

export const configurationMethods = {
  async getConfig(life, kind: Kind, name: string) {
    const parts = await life.current();
    return viewOf(parts.store, kind, name, await stateFor(parts, kind));
  },

  async listConfig(life, kind: Kind, query: PageQuery) {
    const parts = await life.current();
    return listViews(parts.store, kind, query, await stateFor(parts, kind));
  },

  /** Returns once the change is in force for every tenant that it bears on. */
  async change(life, name: ChangeName, ...values: ChangeValues<ChangeName>) {
    const parts = await life.current();
    const result = await applyChange(parts, name, values);
    await life.wakeSessions();
    // The change may call for a catalog of its own, which is then to be embedded.
    await parts.borrowed();
    await life.wakeToEmbed();
    await parts.source?.inForce();
    return result;
  },

  listVersions: async (life, name: string, query: VersionQuery) =>
    listVersions((await life.current()).store, name, query),
  getVersion: async (life, name: string, version: number) =>
    getVersion((await life.current()).store, name, version),
  /** With its secrets in the clear, for the router to change or use. */
  saved: async (life, kind: SavedKind, name: string) =>
    savedEntry(await life.current(), kind, name),
  /** In the clear, for the router to hide in an export. */
  secrets: async (life, user: string | null) => knownSecrets(await life.current(), user),
  /** Returns the URL to open. */
  authorizeServer: async (life, name: string, oauthCallback: OAuthCallback) =>
    (await life.current()).servers.authorize(name, oauthCallback),
  getTracing: (life) => life.live.tracing.view(),

  hook(life, name: string) {
    const parts = life.unlessDeleted;
    if (!parts) throw new BatonError("not_found", "This hook's tenant was deleted.");
    return parts.store.get("hook", name).value;
  },

  pinSession: (life, delivery: string, session: string) =>
    pinSession(life.live.database, delivery, session, Date.now()),
} satisfies Methods;
