/** Workers Logs indexes the fields of a line of JSON. No field may hold content or a secret. */
export function log(event: string, fields: Record<string, string | number | undefined>): void {
  console.log(JSON.stringify({ level: "info", event, ...fields }));
}

export function logFault(
  event: string,
  error: unknown,
  fields: Record<string, string | number | undefined> = {},
): void {
  const cause = error instanceof Error ? (error.stack ?? error.message) : String(error);
  console.error(JSON.stringify({ level: "error", event, ...fields, cause }));
}
