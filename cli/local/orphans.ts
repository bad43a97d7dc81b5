import { type ChildProcess, spawn } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import type { Socket } from "node:net";
import path from "node:path";

/** Keeps the last line that it read, a list of `signal:pid`, and sends those when input ends. */
const REAPER = `
while read -r line; do last=$line; done
for child in $last; do kill -s "\${child%:*}" "\${child#*:}"; done`;

/**
 * Ties the processes of a local Baton together, so that a SIGKILL leaves none behind to hold the
 * port or write to the state folder: this one ends with its launcher, and its children with it.
 */
export function leaveNoOrphans(): void {
  // An orderly exit would first wait for the model's threads.
  process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
  process.channel?.unref();
  // On Windows, Node's children are in a job that ends with it.
  if (process.platform !== "win32") reapChildren();
}

function reapChildren(): void {
  const reaper = spawn("/bin/sh", ["-c", REAPER], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  reaper.unref();
  (reaper.stdin as Socket).on("error", () => {}).unref();

  const living = new Set<ChildProcess>();
  const report = () => reaper.stdin.write(`${[...living].map(sentence).join(" ")}\n`);
  // Neither Miniflare nor the MCP client hands out its child processes.
  subscribe("child_process", (message) => {
    const child = (message as { process: ChildProcess }).process;
    child.once("spawn", () => living.add(child) && report());
    child.once("exit", () => living.delete(child) && report());
  });
}

/** After a SIGTERM, workerd would stay for as long as any run streams. */
function sentence(child: ChildProcess): string {
  return `${path.basename(child.spawnfile) === "workerd" ? "KILL" : "TERM"}:${child.pid}`;
}
