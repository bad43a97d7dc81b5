import { deflateSync } from "node:zlib";
import { loadPyodide } from "pyodide";
import { readPyodideFile } from "./cache.ts";
import { timeZoneFiles } from "./time-zones.ts";

const COMPILE_ALL = `
import marshal, zipfile
archive = zipfile.ZipFile("stdlib.zip")
[
    (name, marshal.dumps(compile(archive.read(name), name, "exec", optimize=2)))
    for name in archive.namelist()
    if name.endswith(".py") and not name.startswith(("pyodide", "_pyodide"))
]`;

/** The standard library as bytecode and the time zones, each deflated, and where each one is. */
export async function buildLibrary(): Promise<Record<string, Uint8Array>> {
  const pyodide = await loadPyodide({ env: { PYTHONHASHSEED: "0" } });
  pyodide.FS.writeFile("stdlib.zip", readPyodideFile("python_stdlib.zip"));
  const modules: [string, Uint8Array][] = pyodide.runPython(COMPILE_ALL).toJs();

  const index: Record<string, [offset: number, size: number]> = {};
  const places = new Map<string, [number, number]>();
  const parts: Uint8Array[] = [];
  let offset = 0;
  for (const [name, bytes] of [...modules, ...timeZoneFiles()]) {
    const part = deflateSync(bytes, { level: 9 });
    // Many time zones are other names for one.
    const content = part.toString("latin1");
    const place = places.get(content) ?? [offset, part.length];
    if (!places.has(content)) {
      places.set(content, place);
      parts.push(part);
      offset += part.length;
    }
    index[name] = place;
  }
  return { "library.bin": Buffer.concat(parts), "index.json": Buffer.from(JSON.stringify(index)) };
}
