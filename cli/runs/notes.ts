import { type ConnectionOptions, connect } from "../connection.ts";
import { print, printJson, tell } from "../terminal.ts";

interface NoteOptions extends ConnectionOptions {
  json?: boolean;
  delete?: string;
  deleteAll?: boolean;
}

export async function notes(name: string, options: NoteOptions): Promise<void> {
  const user = connect(options).user(name);
  if (options.deleteAll) return user.deleteNotes();
  if (options.delete !== undefined) return user.deleteNote(options.delete);
  const all = await user.notes();
  if (all.length === 0) tell("This user has no notes.");
  for (const note of all) {
    if (options.json) printJson(note);
    else print(`${note.id}  ${note.text}`);
  }
}
