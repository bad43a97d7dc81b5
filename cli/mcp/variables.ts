import { homedir } from "node:os";
import path from "node:path";
import { CliError } from "../errors.ts";

export interface Scope {
  workspace: string;
  env: Record<string, string | undefined>;
}

/**
 * Fills in the `${...}` of VS Code, Cursor and Claude Code. The names in `leave` are the server's
 * own variables, which a shell among its arguments will expand.
 */
export function expand(text: string, scope: Scope, leave: string[] = []): string {
  return text.replace(/\$\{([^${}]+)\}/g, (whole, name: string) =>
    leave.includes(name) ? whole : (editorVariable(name, scope) ?? fromEnvironment(name, scope)),
  );
}

/** A path as people type it: with variables, from `~`, or from the workspace. */
export function expandPath(text: string, scope: Scope): string {
  const expanded = expand(text, scope).replace(/^~(?=$|[\\/])/, homedir);
  return path.resolve(scope.workspace, expanded);
}

function editorVariable(name: string, { workspace }: Scope): string | undefined {
  return new Map([
    ["workspaceFolder", workspace],
    ["workspaceRoot", workspace],
    ["workspaceFolderBasename", path.basename(workspace)],
    ["userHome", homedir()],
    ["pathSeparator", path.sep],
    ["/", path.sep],
  ]).get(name);
}

function fromEnvironment(reference: string, { env }: Scope): string {
  const [, name, fallback] = /^(?:env:)?(\w+)(?::-(.*))?$/.exec(reference) ?? [];
  if (name === undefined) {
    throw new CliError(
      `only an editor can fill in \${${reference}}; write the value there, or \${env:NAME} and set NAME`,
    );
  }
  const value = Object.hasOwn(env, name) ? env[name] : undefined;
  const settled = fallback === undefined ? value : value || fallback;
  if (settled === undefined) throw new CliError(`it needs the environment variable ${name}`);
  return settled;
}
