import { readConfig } from "../config/read.ts";
import { CliError } from "../errors.ts";
import { percent } from "../format.ts";
import { print } from "../terminal.ts";
import { agentsAt, type VersionOptions } from "./read.ts";

export async function save(name: string, file: string, options: VersionOptions): Promise<void> {
  const { agents = {} } = readConfig(file);
  const written = Object.hasOwn(agents, name) ? agents[name] : undefined;
  if (!written) throw new CliError(`${file} has no agent "${name}". Add it under "agents".`);
  const config = { ...written, candidate: undefined };
  const { version, live, share } = await agentsAt(options).saveVersion(name, config);
  if (live) return print(`Nothing has changed: that is version ${version}, which is live.`);
  if (share !== null)
    return print(`Nothing has changed: that is the candidate, version ${version}.`);
  print(`Version ${version} of ${name} is saved, and is not live.`);
  print(`To try it: baton versions try ${name} ${version}${options.shared ? " --shared" : ""}`);
}

export async function tryOut(
  name: string,
  given: number | undefined,
  { share, ...options }: VersionOptions & { share: number },
): Promise<void> {
  const agents = agentsAt(options);
  const version =
    given ??
    (await agents.get(name)).candidate?.version ??
    (await agents.versions(name, { limit: 1 })).data[0]?.version ??
    1;
  const live = (await agents.setCandidate(name, { version, share })).version;
  print(`${percent(share)} of new sessions get version ${version}, and the rest version ${live}.`);
}

export async function promote(name: string, options: VersionOptions): Promise<void> {
  const { candidate } = await agentsAt(options).get(name);
  if (!candidate) {
    throw new CliError(
      `${name} has no candidate. "baton versions rollback" makes any version live.`,
    );
  }
  await rollBack(name, candidate.version, options);
}

export async function drop(name: string, options: VersionOptions): Promise<void> {
  await agentsAt(options).dropCandidate(name);
  print(`Every session of ${name} gets the live version.`);
}

export async function rollBack(name: string, version: number, options: VersionOptions) {
  await agentsAt(options).rollback(name, version);
  print(`Version ${version} of ${name} is live for every session.`);
  print(`If a baton.jsonc has other settings for it, the next "baton apply" makes those live.`);
}
