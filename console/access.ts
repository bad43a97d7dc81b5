import { createContext } from "preact";
import { useContext } from "preact/hooks";
import {
  type Agent,
  all,
  type Baton,
  BatonError,
  type Identity,
  type Page,
  type PageQuery,
} from "../client/index.ts";
import { connect, type Listeners } from "./connection.ts";
import { useFreshLoad } from "./requests.ts";
import { useRoute } from "./route.ts";

/** What the key that signed in can do. */
export interface Access {
  baton: Baton;
  role: "configure" | "run" | "operator";
  /** Null for the operator. */
  identity: Identity | null;
  /** Empty for a key that may not list them. */
  agents: Agent[];
}

export const AccessContext = createContext<Access | null>(null);

export function useAccess(): Access {
  return useContext(AccessContext) as Access;
}

export function everyOne<Item>(list: { list(query: PageQuery): Promise<Page<Item>> }) {
  return Array.fromAsync(all((page) => list.list({ ...page, limit: 1000 })));
}

/** With the agents as they are now: they are listed again on each page, and on coming back to the tab. */
export function useCurrent(access: Access): Access {
  const { baton, role } = access;
  const page = useRoute().path.join("/");
  const list = async () => (role === "configure" ? everyOne(baton.agents) : []);
  return { ...access, agents: useFreshLoad(list, [baton, page]).value ?? access.agents };
}

export async function openAccess(key: string, listeners: Listeners): Promise<Access> {
  const baton = connect(key, listeners);
  const identity = await ifAllowed(baton.me());
  if (identity) {
    const { role } = identity.key;
    return { baton, role, identity, agents: role === "run" ? [] : await everyOne(baton.agents) };
  }
  if (await ifAllowed(baton.tenants.list()))
    return { baton, role: "operator", identity, agents: [] };
  throw new Error("This is a session token. The console needs one of the tenant's keys.");
}

function ifAllowed<Value>(reply: Promise<Value>): Promise<Value | null> {
  return reply.catch((error) => {
    if (error instanceof BatonError && error.code === "forbidden") return null;
    throw error;
  });
}
