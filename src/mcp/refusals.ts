import { objectOf } from "../api/exact-json.ts";
import { readRefusal } from "./bodies.ts";
import { statusFault } from "./http.ts";
import { answers, decode, errorText, type Incoming, type RpcRequest } from "./transport.ts";

/** Codes with which servers refuse a revision or a request's form, before any tool is looked at. */
const REFUSAL_CODES: unknown[] = [-32022, -32600, -32601];
/** Servers use these for a dead session, but also for any failure of their own. */
const GENERAL_CODES: unknown[] = [-32000, -32001];
const ABOUT_SESSION = /session|initiali[sz]|protocol|version/i;
/** These turn the caller away, whatever it asked for. */
const NOT_ADMITTED = new Set([401, 403, 429]);

/** Reads a response that is not 2xx. Gives the server's verdict on this very request, or throws. */
export async function verdictIn(response: Response, request: RpcRequest): Promise<Incoming> {
  const { status } = response;
  const body = await readRefusal(response);
  const message = decode(body).find(({ error }) => error);
  if (!message) throw statusFault(status, body);
  const isOwn = message.id !== null && answers(message, request);
  if (isOwn && isVerdict(status, message, request))
    return { ...message, endsSession: status === 404 };
  throw statusFault(status, errorText(message));
}

/** A call that the server has answered may have taken effect, so in doubt it is not sent again. */
function isVerdict(status: number, message: Incoming, { method }: RpcRequest): boolean {
  if (status >= 500) return status === 500;
  if (NOT_ADMITTED.has(status)) return false;
  const { code } = objectOf(message.error);
  const general = GENERAL_CODES.includes(code);
  if (method !== "tools/call") return status === 400 && !general && !REFUSAL_CODES.includes(code);
  if (status !== 400) return true;
  return general ? !ABOUT_SESSION.test(errorText(message)) : !REFUSAL_CODES.includes(code);
}
