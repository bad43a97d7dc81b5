/** A message that was sent with no word back, and so may or may not have started a run. */
export interface Message {
  agent: string;
  input: string;
  /** The names of its attachments, if it has any. */
  files?: string[];
  /** Its idempotency key. However often it is sent with this, it starts one run. */
  id: string;
}

// Kept for the tab, so that a reload after the failure does not make it a new message.
const slot = (place: string) => `baton.unconfirmed.${place}`;

export function unconfirmed(place: string): Message | null {
  return JSON.parse(sessionStorage.getItem(slot(place)) ?? "null");
}

/**
 * The same words to the same agent are the same message, until `forgetMessage`. A reload loses the
 * files that were chosen, so words with none may still be that message.
 */
export function messageFor(
  place: string,
  agent: string,
  input: string,
  names: string[] = [],
): Message {
  const files = names.length > 0 ? names : undefined;
  const before = unconfirmed(place);
  const sameFiles = !files || files.join("/") === before?.files?.join("/");
  if (before?.agent === agent && before.input.trim() === input.trim() && sameFiles) return before;
  const random = Array.from(crypto.getRandomValues(new Uint32Array(2)), (n) => n.toString(36));
  const message = { agent, input, files, id: random.join("") };
  sessionStorage.setItem(slot(place), JSON.stringify(message));
  return message;
}

export function forgetMessage(place: string): void {
  sessionStorage.removeItem(slot(place));
}
