import { existsSync, writeFileSync } from "node:fs";
import path from "node:path";
import { ignoreSecrets } from "../gitignore.ts";
import { ROOT } from "../root.ts";
import { print } from "../terminal.ts";

const config = (schema: string) => `{
  "$schema": ${JSON.stringify(schema)},

  // "baton dev" brings a model, as the endpoint "local". A deployment needs one of your own.
  "endpoints": {
    // "qwen": {
    //   "base_url": "https://gpu.example.com/v1",
    //   "model": "Qwen/Qwen3-4B",
    //   "api_key": "\${MODEL_KEY}"
    // }
  },

  // It also brings the sample servers "filesystem" and "memory", and those in mcp.json.
  "servers": {
    // "crm": {
    //   "url": "https://crm.example.com/mcp",
    //   "headers": { "Authorization": "Bearer \${CRM_TOKEN}" }
    // }
  },

  "agents": {
    "my-agent": {
      "kind": "tools",
      "model": "local",
      // Tools that their server marks as destructive wait until you say yes. Name any others here,
      // as in "crm/refund*".
      "approve": []
    }
  }
}
`;

const DOTENV = `# The secrets that baton.jsonc and mcp.json name as \${NAME}.
# MODEL_KEY=
# CRM_TOKEN=
`;

const NEXT = `
Start Baton:

  npx baton dev

And in another terminal:

  npx baton run my-agent "Read shop.json. In which city is the shop?"`;

/** Writes a project's files into this folder. One that exists is left as it is. */
export function init(): void {
  const schema = path.relative(".", path.join(ROOT, "dist/baton.schema.json"));
  const files = {
    "baton.jsonc": config(schema.replaceAll(path.sep, "/")),
    "mcp.json": '{\n  "mcpServers": {}\n}\n',
    ".env": DOTENV,
  };
  for (const [file, text] of Object.entries(files)) {
    const exists = existsSync(file);
    if (!exists) writeFileSync(file, text, { flag: "wx", mode: file === ".env" ? 0o600 : 0o666 });
    print(exists ? `Kept ${file}, which was there.` : `Wrote ${file}.`);
  }
  if (ignoreSecrets()) print("Added the .env files to .gitignore.");
  print(NEXT);
}
