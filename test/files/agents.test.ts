import { readFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { batonAs } from "../cli/command.ts";
import { scratch } from "../cli/scratch.ts";
import { PROTOCOLS, scriptedProvider } from "../models/scripted-providers.ts";
import {
  batonForFile,
  eventually,
  lastMessage,
  ok,
  python,
  setUpAgent,
} from "../support/agents.ts";
import { objectsOf } from "./bucket.ts";
import { PNG, packedPdf, pdfOf } from "./samples.ts";

const baton = batonForFile();
const BASE64 = PNG.toString("base64");
const IMAGE_PART = { type: "image_url", image_url: { url: `data:image/png;base64,${BASE64}` } };
const camera = [
  {
    name: "shoot",
    handler: () => ({ content: [{ type: "image", data: BASE64, mimeType: "image/png" }] }),
  },
  { name: "keep" },
];

/** A scripted model that runs its task as a cell, without what Baton adds about files. */
const runsItsTask = ({ messages }) =>
  String(messages.at(-2)?.content).startsWith("```python")
    ? "Done."
    : python(messages.at(-1).content.split(/\n\n(?:Attached|The user's) files:/)[0]);

async function open(options = {}, files = {}) {
  const parts = await setUpAgent(baton, { script: runsItsTask, ...options });
  const { tenant, session } = parts;
  const at = (name) => `${session.path}/files/${encodeURIComponent(name)}`;
  const put = (name, content) => ok(tenant.put(at(name), content));
  for (const [name, content] of Object.entries(files)) await put(name, content);
  return {
    ...parts,
    put,
    read: (name) => ok(tenant.get(at(name))),
    names: async () => (await ok(tenant.get(`${session.path}/files`))).data.map(({ name }) => name),
    async cell(code, fields?) {
      await session.run(code, fields);
      return (await session.outputs()).at(-1).trim();
    },
  };
}

describe("Python", () => {
  test("sums a CSV of 100,000 rows, and what it writes is in the list and in the run", async () => {
    const rows = Array.from(
      { length: 100_000 },
      (_, n) => `${n},Zoë ${n % 7},north,2026-03-01,${n % 100}.25`,
    );
    const csv = `id,name,region,day,amount\n${rows.join("\n")}\n`;
    const { session, model, read, names, cell } = await open({}, { "sales 2026.csv": csv });
    const code = `import csv
with open("sales 2026.csv", newline="", encoding="utf-8") as f:
    total = sum(float(row["amount"]) for row in csv.DictReader(f))
with open("total.csv", "w", newline="") as f:
    csv.writer(f).writerow(["total", total])`;
    const run = await session.run(code, { files: ["sales 2026.csv"] });
    expect(await session.outputs()).toEqual(['Saved for the user:\n- "total.csv" (17 bytes)']);
    expect(run.files).toEqual(["total.csv"]);
    expect(await read("total.csv")).toBe("total,4975000.0\r\n");
    expect(await names()).toEqual(["sales 2026.csv", "total.csv"]);
    expect(lastMessage(model.requests[0])).toContain('begins "id,name,region,day,amount\\n0,Zoë');

    const held = `rows = list(csv.DictReader(open("sales 2026.csv")))\nprint(sum(float(r["amount"]) for r in rows))`;
    expect(await cell(held)).toMatch(/^4975000.0/);
  });

  test("reads text however a spreadsheet saved it, and a PDF as its text", async () => {
    const text = "name,city\r\nZoë,Köln\r\n";
    const { cell } = await open(
      {},
      {
        "plain.csv": text,
        "bom.csv": `\ufeff${text}`,
        "ansi.csv": Buffer.from(text, "latin1"),
        "wide.csv": Buffer.from(`\ufeff${text}`, "utf16le"),
        "bill.pdf": pdfOf("Invoice 7", "Total: 12 für you"),
        "scan.pdf": pdfOf(""),
        "cut.pdf": "%PDF-1.4\n1 0",
      },
    );
    const all = `import glob\nprint({open(name).read() for name in glob.glob("*.csv")}, len(glob.glob("*")))`;
    expect(await cell(all)).toBe("{'name,city\\nZoë,Köln\\n'} 7");
    expect(await cell(`open("bill.pdf").read(), open("bill.pdf", "rb").read(5)`)).toBe(
      "('Invoice 7\\n\\x0cTotal: 12 für you', b'%PDF-')",
    );
    expect(await cell(`open("scan.pdf")`)).toContain("may be a scan");
    expect(await cell(`open("cut.pdf")`)).toContain("damaged");
  });

  test("refuses a small PDF that unpacks or multiplies without end, and reads the next", async () => {
    const says = "BT /F1 12 Tf 72 720 Td (Hi) Tj ET\n";
    const draws = "/Next Do\n".repeat(100);
    const files = {
      "packed.pdf": packedPdf([says + " ".repeat(40e6)], 2),
      "forms.pdf": packedPdf([draws, draws, draws, draws, draws, says]),
      "blanks.pdf": packedPdf([draws, draws, says + " ".repeat(4e6)]),
    };
    const { cell } = await open({}, { ...files, "fine.pdf": packedPdf(["/Next Do", says], 2) });
    for (const name of Object.keys(files)) {
      expect(await cell(`open("${name}")`)).toContain("too much memory or time");
    }
    expect(await cell(`open("fine.pdf").read()`)).toBe("'Hi'");
  });

  test("finds an encoding late in a file, is not misled by a bad byte, and appends in it", async () => {
    const text = "name\r\nZoë\r\n";
    const { cell } = await open(
      {},
      {
        late: Buffer.from(`${"a\n".repeat(2 ** 20)}Zoë\n`, "latin1"),
        last: Buffer.from("café", "latin1"),
        split: `${"a".repeat(2 ** 20 - 1)}é`,
        damaged: Buffer.concat([Buffer.from("Zoë Köln "), Buffer.of(0xff)]),
        "bom.csv": `\ufeff${text}`,
        "ansi.csv": Buffer.from(text, "latin1"),
        "wide.csv": Buffer.from(`\ufeff${text}`, "utf16le"),
        "big-end.csv": Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
      },
    );
    const code = `import glob
print([open(name).read()[-4:] for name in ["late", "last", "split"]], open("damaged", errors="replace").read())
for name in glob.glob("*.csv"):
    with open(name, "a", encoding="utf-8") as f: f.write("José")
print({open(name, mode).read() for name in glob.glob("*.csv") for mode in ["r", "r+"]})
with open("new", "w", encoding="utf-8-sig") as f: f.write("é")
print(open("new", "rb").read().hex())`;
    expect((await cell(code)).split("\n").slice(0, 3)).toEqual([
      "['Zoë\\n', 'café', 'aaaé'] Zoë Köln \ufffd",
      "{'name\\nZoë\\nJosé'}",
      "efbbbfc3a9",
    ]);
  });

  test("has the modes of open, pathlib, os and zipfile", async () => {
    const { cell, names, read } = await open(
      {},
      { "log.txt": "one\n", "old.txt": "x", "é.bin": "abc" },
    );
    const code = `import os, zipfile
from pathlib import Path
open("log.txt", "a").write("two\\n")
with open("e\\u0301.bin", "r+b") as f:
    f.seek(1); f.write(b"\\xff"); f.seek(0); print(f.read())
os.rename("old.txt", "./new.txt")
with zipfile.ZipFile("all.zip", "w") as z:
    z.write("log.txt")
del z
Path("gone").write_text("x"); Path("gone").unlink()
print(os.listdir(), [p.name for p in Path().glob("*.txt")], os.path.getsize("log.txt"))
print(Path("gone").exists(), Path("new.txt").resolve().is_file(), next(os.walk("."))[2][0])
left = open("left open.txt", "w"); print("kept", file=left)`;
    expect((await cell(code)).split("\n").slice(0, 3)).toEqual([
      "b'a\\xffc'",
      "['all.zip', 'log.txt', 'new.txt', 'é.bin'] ['log.txt', 'new.txt'] 8",
      "False True all.zip",
    ]);
    expect(await names()).toEqual(["all.zip", "left open.txt", "log.txt", "new.txt", "é.bin"]);
    expect(await read("left open.txt")).toBe("kept\n");
    expect(await cell(`zipfile.ZipFile("all.zip").read("log.txt")`)).toBe("b'one\\ntwo\\n'");
    expect(await cell(`open("/mnt/data/log.txt")`)).toContain("one of these files: 'all.zip',");
    expect(await cell(`open("out/a.txt", "w")`)).toContain("with no folder");
    expect(await cell(`open("log.txt", "x")`)).toContain("FileExistsError");
    expect(await cell(`open("big", "wb").write(bytes(17 << 20))`)).toContain("may write 16 MB");
    expect(await cell(`open("log.txt", "w").write("lost")\nbytearray(1 << 30)`)).toContain(
      "MemoryError",
    );
    expect(await read("log.txt")).toBe("one\ntwo\n");
  });

  test("reads the same bytes after a wait and a crash, and writes only with the cell's end", async () => {
    const { session, tenant, mcp, put, read, names } = await open(
      { servers: { camera }, agent: { approve: ["*"] } },
      { "in.txt": "first", "log.txt": "a" },
    );
    const code = `before = open("in.txt").read()
open("log.txt", "a").write("b")
camera.keep(text=open("in.txt"), data=open("in.txt", "rb"))
open("out.txt", "w").write(before + open("in.txt").read())`;
    const run = await session.run(code);
    expect([run.status, run.files, await read("log.txt")]).toEqual(["waiting", [], "a"]);
    await put("in.txt", "second");
    await baton.restart();
    const ended = await ok(session.resume(run, { id: run.waiting_for[0].id, approve: true }));
    expect(ended.files).toEqual(["log.txt", "out.txt"]);
    expect([await read("log.txt"), await read("out.txt"), await read("in.txt")]).toEqual([
      "ab",
      "firstfirst",
      "second",
    ]);
    expect(mcp.camera.calls.map((call) => call.arguments)).toEqual([
      { text: "first", data: btoa("first") },
    ]);
    await eventually(async () =>
      expect(await objectsOf(baton, tenant)).toHaveLength((await names()).length),
    );
  });

  test("that writes more files than a session holds saves none, and its answer is not sent", async () => {
    const { session, names } = await open();
    const run = await session.run('for n in range(1001): open(f"{n}", "w")\nfinal_answer("All.")');
    expect([run.output, await names()]).toEqual(["Done.", []]);
    expect((await session.outputs())[0]).toContain("No file was saved. A session may hold 1000");
  });

  test("that has written a file may say so, but not that it sent one", async () => {
    const write = python('open("a.txt", "w").write("hi")');
    const script = [write, "I saved a.txt.", write, "I emailed a.txt.", "It is in a.txt."];
    const { session } = await open({ script, servers: { camera } });
    expect((await session.run("Save a greeting.")).output).toBe("I saved a.txt.");
    expect((await session.run("Email a greeting.")).output).toBe("It is in a.txt.");
  });

  test.each([{}, { prompt_version: 1 }, { prompt_version: 1, examples: false }])(
    "is said to have no files until the session has one, and can always write (%o)",
    async (agent) => {
      const script = [python('open("a.txt")'), python('open("a.txt", "w").write("hi")'), "Done."];
      const { session, model, read } = await open({ script, agent });
      await session.run();
      expect((await session.outputs())[0]).toContain("This Python has no files");
      expect(await read("a.txt")).toBe("hi");
      await session.run();
      const denial = /no open\(\)|has no files|Files, the network/;
      expect(model.requests[2].messages[0].content).toMatch(denial);
      expect(model.requests[3].messages[0].content).not.toMatch(denial);
      expect(lastMessage(model.requests[3])).toContain('- "a.txt" (2 bytes)');
    },
  );
});

describe("images", () => {
  test("one that a tool returns becomes a file, which Python opens and the model sees", async () => {
    const { session, model, names } = await open({ servers: { camera } });
    const code = `shot = camera.shoot()\nprint(shot, open(shot["file"], "rb").read(4), shot["data"][:5])`;
    const { files } = await session.run(code);
    expect(files).toEqual([expect.stringMatching(/^shoot-\w{8}\.png$/)]);
    expect(await names()).toEqual(files);
    const [text, image] = lastMessage(model.requests[1]);
    expect(text.text).toContain(`'file': '${files[0]}', 'size': 70} b'\\x89PNG' iVBOR`);
    expect(image).toEqual(IMAGE_PART);
    expect(JSON.stringify(await session.events())).not.toContain(BASE64);
  });

  test.each([
    ["refuses them", {}, { status: 400, content: "unknown variant" }, 3],
    ["fails on them", {}, { status: 500, content: "image input is not supported" }, 3],
    ["is said to take none", { images: false }, {}, 2],
  ])("a model that %s gets a note, and never base64", async (_, endpoint, refusal, requests) => {
    const script = (request) => {
      if (JSON.stringify(request).includes(BASE64)) return refusal;
      return lastMessage(request).includes("Output") ? "I cannot see it." : python("1");
    };
    const { session, model } = await open({ script, endpoint }, { "dot.png": PNG });
    expect((await session.run("What is it?", { files: ["dot.png"] })).output).toBe(
      "I cannot see it.",
    );
    expect(model.requests).toHaveLength(requests);
    expect(lastMessage(model.requests.at(-2))).toContain(
      '"dot.png" is not shown, since this model',
    );
  });

  test.each(PROTOCOLS)("the protocol %s is sent one in its own form", async (protocol) => {
    const { tenant, session } = await open({}, { "misnamed.jpg": PNG });
    const provider = await scriptedProvider(protocol, [{ text: ["Red."] }]);
    await ok(tenant.put("/v1/endpoints/model", provider.endpoint));
    expect((await session.run("What is it?", { files: ["misnamed.jpg"] })).output).toBe("Red.");
    const part = {
      anthropic: {
        type: "image",
        source: { type: "base64", media_type: "image/png", data: BASE64 },
      },
      google: { inlineData: { mimeType: "image/png", data: BASE64 } },
      "openai-responses": { type: "input_image", image_url: IMAGE_PART.image_url.url },
    }[protocol];
    expect(JSON.stringify(provider.requests[0].body)).toContain(JSON.stringify(part).slice(0, -1));
  });
});

test("the OpenAI route takes images and files as data URLs, also from a chat's earlier messages", async () => {
  const { tenant, model } = await open({ script: [python('open("bill.pdf").read()'), "Red."] });
  const chat = (...messages) => tenant.post("/v1/chat/completions", { model: "agent", messages });
  const file_data = `data:application/pdf;base64,${pdfOf("Invoice 7").toString("base64")}`;
  const bill = { type: "file", file: { filename: "bill.pdf", file_data } };
  await ok(
    chat(
      { role: "user", content: [IMAGE_PART] },
      { role: "assistant", content: "A dot." },
      { role: "user", content: [{ type: "text", text: "And this?" }, bill] },
    ),
  );
  const [text, image] = lastMessage(model.requests[0]);
  expect(text.text).toMatch(/User: \[attached: "image-\w{8}.png"\]/);
  expect(image).toEqual(IMAGE_PART);
  expect(lastMessage(model.requests[1])).toContain("Invoice 7");
  const linked = { type: "image_url", image_url: { url: `${model.url}/a.png` } };
  expect((await chat({ role: "user", content: [linked] })).body.error.message).toContain(
    "as a data URL",
  );
});

test("on the OpenAI route, neither a reply nor a repeat puts back a file that the run changed", async () => {
  const script = [
    python('open("a.txt", "a").write(" changed")'),
    python('ask_user("Which other?")'),
    python('final_answer(open("a.txt").read() + open("b.txt").read())'),
  ];
  const { tenant } = await open({ script });
  const says = (filename, text) => ({
    role: "user",
    content: [{ type: "file", file: { filename, file_data: btoa(text) } }],
  });
  const chat = async (...messages) => {
    const headers = { "idempotency-key": "once" };
    const reply = tenant.post("/v1/chat/completions", { model: "agent", messages }, headers);
    return (await ok(reply)).choices[0].message;
  };
  const first = says("a.txt", "first");
  const question = await chat(first);
  expect((await chat(first)).content).toBe(question.content);
  expect((await chat(first, question, says("b.txt", "!"))).content).toBe("first changed!");
});

test("on the OpenAI route, a reply's image is shown, its file can be read, and a refusal keeps neither", async () => {
  const script = [python('ask_user("Which?")\nprint(open("b.txt").read())'), "Red."];
  const { tenant, model } = await open({ script, settings: { limits: { runs_per_minute: 1 } } });
  const chat = (...messages) => tenant.post("/v1/chat/completions", { model: "agent", messages });
  const first = { role: "user", content: "Name a colour." };
  const file = { type: "file", file: { filename: "b.txt", file_data: btoa("from a reply") } };
  const reply = { role: "user", content: [IMAGE_PART, file] };
  await ok(chat(first, (await ok(chat(first))).choices[0].message, reply));
  const [text, image] = lastMessage(model.requests[1]);
  expect(text.text).toContain("from a reply");
  expect(image).toEqual(IMAGE_PART);

  expect((await chat(reply)).body.error.message).toContain("may start 1 run a minute");
  expect((await ok(tenant.get("/v1/sessions"))).data).toHaveLength(1);
});

test("the command line attaches a file, and fetches what the run wrote", async () => {
  const { tenant } = await open();
  const cwd = scratch({ "my notes.txt": "hello" });
  const command = (...words) => batonAs(baton, tenant)(words, { cwd });
  const code = 'open("löud.txt", "w").write(open("my notes.txt").read().upper())';
  const ran = await command("run", "agent", code, "--file", "my notes.txt", "--session", "s");
  expect(ran.stderr).toContain("wrote löud.txt");
  await command("files", "get", "s", "löud.txt");
  expect(readFileSync(path.join(cwd, "löud.txt"), "utf8")).toBe("HELLO");
  expect((await command("files", "get", "s", "my notes.txt")).stderr).toContain("here already");
});

test("an agent with native calls reads a file, passes one on, and sees a tool's image", async () => {
  const calls = [
    { name: "read_user_file", arguments: { name: "bill.pdf" } },
    { name: "camera__shoot", arguments: {} },
    {
      name: "camera__keep",
      arguments: {
        all: ["file-text:a.txt", "file-base64:a.txt", "file-text:ansi", "file-text:damaged"],
      },
    },
  ];
  const { session, model, mcp } = await open(
    { script: [{ tool_calls: calls }, "Done."], servers: { camera }, agent: { calling: "json" } },
    {
      "a.txt": "hi",
      "bill.pdf": pdfOf("Invoice 7"),
      ansi: Buffer.from("café", "latin1"),
      damaged: Buffer.concat([Buffer.of(0xff), Buffer.from("Zoë Köln")]),
    },
  );
  await session.run();
  const [bill, shot, , images] = model.requests[1].messages.slice(-4);
  expect(bill.content).toBe("Invoice 7");
  expect(Object.keys(shot)).toEqual(["role", "tool_call_id", "content"]);
  expect(images).toMatchObject({ role: "user", content: [{ type: "text" }, IMAGE_PART] });
  expect(mcp.camera.calls.find(({ name }) => name === "keep").arguments).toEqual({
    all: ["hi", btoa("hi"), "café", "\ufffdZoë Köln"],
  });
});

test("a conductor's workers read its attachments, and what they write is its own", async () => {
  const script = [
    python('open("b.txt", "w").write(open("a.txt").read().upper())'),
    "Written.",
    "Seen.",
  ];
  const { tenant, session, model, read } = await open(
    { script },
    { "a.txt": "hello", "dot.png": PNG, "other.txt": "private" },
  );
  const workflow = [
    { worker: 0, subtask: "Shout it." },
    { worker: 1, subtask: "Check it.", access: [0] },
  ];
  const workers = [{ agent: "agent" }, { model: "model" }];
  await ok(tenant.put("/v1/agents/team", { kind: "conductor", model: "model", workers, workflow }));
  const run = await session.run("Go.", { agent: "team", files: ["a.txt", "dot.png"] });
  expect([run.output, run.files, await read("b.txt")]).toEqual(["Seen.", ["b.txt"], "HELLO"]);
  expect(JSON.stringify(model.requests[2])).toMatch(/hello.*HELLO/);
  expect(lastMessage(model.requests[2])[1]).toEqual(IMAGE_PART);
  expect(JSON.stringify(model.requests)).not.toContain("other.txt");
  await ok(tenant.delete(session.path));
  expect(await objectsOf(baton, tenant)).toEqual([]);
});

test("with no bucket, runs go on as before, and only a use of files is refused", async () => {
  await baton.restart({ bucket: false });
  const { tenant, session, cell } = await open({ servers: { camera } });
  for (const reply of [
    await tenant.put(`${session.path}/files/a`, "x"),
    await session.post("1", { files: ["a"] }),
  ]) {
    expect([reply.status, reply.body.error.message]).toEqual([
      503,
      expect.stringContaining("BATON_FILES"),
    ]);
  }
  expect(await cell('open("a", "w")')).toContain("no bucket (BATON_FILES)");
  expect(await cell('camera.shoot()["data"][:5]')).toBe("'iVBOR'");
  await ok(tenant.delete(session.path));
});
