/** A fault that the user can mend. Its message names the cause and the fix, and is all they see. */
export class CliError extends Error {
  override readonly name = "CliError";
}

/** An error in one line. `fetch` keeps the telling part in its cause. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error.cause instanceof Error && error instanceof TypeError) return reasonOf(error.cause);
  return error.message || ((error as NodeJS.ErrnoException).code ?? error.name);
}
