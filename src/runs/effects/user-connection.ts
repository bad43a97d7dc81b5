import type {
  Connection,
  ConnectionOptions,
  OpenServer,
  ToolSource,
} from "../../api/tool-source.ts";
import type { TenantAccount } from "../../tenants/admission/admission.ts";
import { PLAIN_HEADER } from "../../tenants/security/known-secrets.ts";

/** The id of the user's credential, if there is one, and its headers unless it is a grant. */
interface Own {
  user: string | undefined;
  id: string | undefined;
  headers: Record<string, string> | undefined;
}

/** Calls a `per_user` server. Of the tenant's headers it keeps only the likes of an API's version. */
export function connectAsUser(
  tenant: TenantAccount,
  source: ToolSource,
  server: OpenServer,
  options: ConnectionOptions,
  { user, id, headers }: Own,
): Connection {
  if (user === undefined || id === undefined) {
    const message = `The server "${server.name}" is per_user, and the run has no user with a credential for it.`;
    return { call: async () => ({ kind: "unauthorized", message }) };
  }
  const holder = { user, server: server.name };
  const plain = Object.entries(server.headers ?? {}).filter(([name]) => PLAIN_HEADER.test(name));
  const connection = source.connect(
    { ...server, headers: { ...Object.fromEntries(plain), ...headers } },
    {
      ...options,
      perUser: true,
      token: headers ? undefined : (refusal) => tenant.userToken(holder, id, refusal),
    },
  );
  return {
    async call(...call) {
      const outcome = await connection.call(...call);
      if (outcome.kind === "unauthorized") await tenant.refuseCredential(holder, id);
      return outcome;
    },
    release: () => connection.release?.(),
  };
}
