import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import path from "node:path";
import { promisify, stripVTControlCharacters } from "node:util";
import { expect, onTestFinished } from "vitest";
import { ROOT } from "../../../cli/root.ts";
import { eventually } from "../../support/agents.ts";
import { serveOnLoopback } from "../../support/loopback.ts";

const VERSION = "0.7.1";
const PREFIX = path.join(ROOT, ".cache", `otel-tui-${VERSION}`);
const BINARY = path.join(PREFIX, "bin", "otel-tui");

/** From conda-forge, once. False if there is no micromamba to do it. */
export async function installOtelTui(): Promise<boolean> {
  if (existsSync(BINARY)) return true;
  const args = ["create", "-yq", "-p", PREFIX, "-c", "conda-forge", `otel-tui=${VERSION}`];
  return promisify(execFile)("micromamba", args).then(
    () => true,
    (error) => (error.code === "ENOENT" ? false : Promise.reject(error)),
  );
}

async function freePort() {
  const { origin, close } = await serveOnLoopback(() => {});
  await close();
  return new URL(origin).port;
}

/**
 * otel-tui is a build of the OpenTelemetry Collector that draws what it receives. `script` gives it
 * the terminal that it needs.
 */
export async function startOtelTui() {
  const [http, grpc] = [await freePort(), await freePort()];
  const options = `--host 127.0.0.1 --http ${http} --grpc ${grpc} --disable-internal-metrics`;
  const command = `stty cols 220 rows 100; exec "$BINARY" ${options}`;
  const env = { PATH: process.env.PATH, TERM: "xterm", LANG: "C.UTF-8", BINARY };
  const child = spawn("script", ["-qefc", command, "/dev/null"], { env });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  let drawn = "";
  child.stdout.setEncoding("utf8").on("data", (text) => {
    drawn += text;
  });
  const url = `http://127.0.0.1:${http}`;
  await eventually(async () => expect((await fetch(`${url}/v1/traces`)).status).toBe(405));

  /** A terminal may be told to skip over spaces, so they are not compared. */
  const bare = (text: string) => stripVTControlCharacters(text).replace(/\s/g, "");
  return {
    url,
    press: (key: string) => child.stdin.write(key),
    shows: (...texts: string[]) =>
      eventually(() =>
        expect(texts.filter((text) => !bare(drawn).includes(bare(text)))).toEqual([]),
      ),
  };
}
