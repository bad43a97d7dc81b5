import { z } from "zod";
import { ErrorBody } from "../../src/api/errors.ts";
import { CliError } from "../errors.ts";

/** The Worker's answer to a call that it did not carry out. */
export class ApiError extends CliError {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Calls `/v1/{route}`. */
export type Api = (method: string, route: string, body?: object) => Promise<unknown>;

export function connect(origin: string, key: string): Api {
  return async (method, route, body) => {
    const response = await fetch(`${origin}/v1/${route}`, {
      method,
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw await refusalOf(response);
    return response.status === 204 ? undefined : response.json();
  };
}

export async function refusalOf(response: Response): Promise<ApiError> {
  const reply = z.object({ error: ErrorBody }).safeParse(await response.json().catch(() => null));
  const message = reply.data?.error.message ?? `${response.url} answered ${response.status}`;
  return new ApiError(response.status, message);
}

/** Whether the call was carried out. Only a refusal with `status` counts as a no. */
export async function succeeds(call: Promise<unknown>, status: number): Promise<boolean> {
  try {
    await call;
    return true;
  } catch (error) {
    if (error instanceof ApiError && error.status === status) return false;
    throw error;
  }
}
