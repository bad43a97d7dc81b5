import { expect, test } from "vitest";
import { migrate } from "../../src/storage/formats.ts";
import { SessionList } from "../../src/tenants/admission/session-list.ts";
import { TENANT_FORMAT } from "../../src/tenants/format.ts";
import { USERS_FORMAT } from "../../src/tenants/users/users.ts";
import { memoryDatabase } from "../support/database.ts";

test("uploads alone begin at most 100 sessions for one user", () => {
  const database = memoryDatabase();
  migrate(database, TENANT_FORMAT, USERS_FORMAT);
  const sessions = new SessionList(database, null, null);
  for (let at = 0; at < 100; at++) sessions.noteUpload(`s${at}`, "ada", at);
  expect(() => sessions.noteUpload("more", "ada", 100)).toThrow("100 sessions with files");
  sessions.noteUpload("s0", "ada", 100);
  sessions.noteUpload("more", "bob", 100);
});
