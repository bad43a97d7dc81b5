import { UserId } from "../../api/names.ts";
import { Note } from "../../api/notes.ts";
import { pageOf } from "../../api/replies.ts";
import { checkUser } from "../audience.ts";
import { type AppContext, callersTenant } from "../context.ts";
import { route } from "../route.ts";

const params = { user: UserId };

/** A user's token reaches these routes, but only for that user. */
function tenantFor(context: AppContext, user: string) {
  checkUser(context.var.caller, user);
  return callersTenant(context);
}

export const noteRoutes = [
  route(
    "GET /users/{user}/notes",
    {
      id: "listNotes",
      summary: "List what agents remember of a user",
      params,
      replies: { 200: pageOf(Note) },
    },
    async (context, { user }) => ({
      data: await tenantFor(context, user).notesOf(user),
      next: null,
    }),
  ),
  route(
    "DELETE /users/{user}/notes",
    { id: "deleteNotes", summary: "Delete all of a user's notes", params, replies: { 204: null } },
    (context, { user }) => tenantFor(context, user).deleteNotes(user),
  ),
  route(
    "DELETE /users/{user}/notes/{note}",
    { id: "deleteNote", summary: "Delete one of a user's notes", params, replies: { 204: null } },
    (context, { user, note }) => tenantFor(context, user).deleteNotes(user, note),
  ),
];
