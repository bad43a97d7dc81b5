import { BatonError } from "../../api/errors.ts";
import type { Listing, ServerFields } from "../../api/servers.ts";
import type { ListOptions, OpenServer, Refusal, ToolSource } from "../../api/tool-source.ts";
import { type Authorizations, credentialOf, type OAuthCallback } from "./authorizations.ts";
import type { Grants } from "./grants.ts";
import type { ServerSecrets } from "./server-secrets.ts";

export interface ServerListerOptions extends Pick<ListOptions, "fetch" | "checkUrl"> {
  grants: Grants;
  authorizations: Authorizations;
}

const UNLISTED = { tools: [], skipped: [], warnings: [], description: "", protocol: {} };

/** Gets at a server's tools: directly, with a token, or by having its owner authorize first. */
export class ServerLister {
  readonly #options: ServerListerOptions;

  constructor(options: ServerListerOptions) {
    this.#options = options;
  }

  list(
    source: ToolSource,
    server: OpenServer,
    credential: string | false,
    more?: Partial<ListOptions>,
  ): Promise<Listing | null> {
    const { grants, fetch, checkUrl } = this.#options;
    const token = credential
      ? (refusal?: Refusal) => grants.token(server.name, credential, refusal)
      : undefined;
    return source.list(server, { fetch, checkUrl, token, ...more });
  }

  /** For a server that is being saved. With a `url` to open, the listing is empty. */
  async listOrAuthorize(
    source: ToolSource,
    server: OpenServer,
    config: ServerFields,
    oauthCallback: OAuthCallback,
  ): Promise<{ listing: Listing; oauth: string | false; url?: string }> {
    const { grants, authorizations, fetch, checkUrl } = this.#options;
    if (server.url) checkUrl(server.url);
    const list = async (oauth: string | false, send = fetch) => {
      const listing = await this.list(source, server, oauth, { config, fetch: send });
      return { listing: listing ?? UNLISTED, oauth };
    };
    if (!mayUseOAuth(source, server)) return list(false);
    const credential = credentialOf(server);
    const oauth = grants.has(server.name, credential) && credential;
    if (server.oauth && !oauth) {
      return {
        listing: UNLISTED,
        oauth: credential,
        url: await this.authorize(server, oauthCallback),
      };
    }

    let challenged = false;
    const watched: typeof fetch = async (input, init) => {
      const response = await fetch(input, init);
      challenged ||= response.status === 401;
      return response;
    };
    try {
      return await list(oauth, watched);
    } catch (error) {
      const needsGrant = oauth ? !grants.has(server.name, oauth) : challenged;
      const url = needsGrant && (await authorizations.begin(server.name, server, oauthCallback));
      if (!url) throw error;
      return { listing: UNLISTED, oauth: credential, url };
    }
  }

  async authorize(
    server: OpenServer<ServerSecrets>,
    oauthCallback: OAuthCallback,
  ): Promise<string> {
    const url = await this.#options.authorizations.begin(server.name, server, oauthCallback);
    if (url) return url;
    throw new BatonError(
      "server_unavailable",
      `The server "${server.name}" publishes no OAuth metadata. Check its URL, or give it a key in headers.`,
    );
  }
}

/** A key in the headers rules OAuth out, unless the owner asked for both. */
function mayUseOAuth(source: ToolSource, server: OpenServer): server is OpenServer<ServerSecrets> {
  const hasKey = Object.keys(server.headers ?? {}).some((name) => /^authorization$/i.test(name));
  return (
    source.usesOAuth === true && (!hasKey || Boolean((server as Partial<ServerSecrets>).oauth))
  );
}
