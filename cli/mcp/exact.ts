import { deserializeMessage, type JSONRPCMessage } from "@modelcontextprotocol/client";
import type { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { isObject, type Json, parseExact } from "../../src/api/exact-json.ts";

// The official SDK rounds long numbers and copies objects as it checks them. So the bridge reads a
// call's arguments and its structured result itself, and hands them over in a wrapper.

/** An object that the SDK may copy, and that is written out as the value. */
const wrapped = (value: Json | undefined) => (isObject(value) ? { toJSON: () => value } : value);

/** The message in a request's body. Undefined if it is not JSON, which the SDK then reports. */
export function requestIn(text: string): unknown {
  try {
    const message = JSON.parse(text);
    if (message?.method !== "tools/call" || !message.params?.arguments) return message;
    message.params.arguments = wrapped(parseExact<typeof message>(text).params.arguments);
    return message;
  } catch {
    return undefined;
  }
}

function messageIn(line: string): JSONRPCMessage {
  const message = deserializeMessage(line);
  if ("result" in message && message.result.structuredContent !== undefined) {
    const { result } = parseExact<{ result: Record<string, Json> }>(line);
    message.result.structuredContent = wrapped(result.structuredContent);
  }
  return message;
}

/** Takes the place of the transport's own reader of lines, for which the SDK has no option. */
export function readExactly(transport: StdioClientTransport, limitBytes: number): void {
  let parts: Buffer[] = [];
  let size = 0;
  const lines: string[] = [];
  const clear = () => {
    [parts, size] = [[], 0];
  };
  const append = (chunk: Buffer) => {
    let rest = chunk;
    for (let end = rest.indexOf("\n"); end >= 0; end = rest.indexOf("\n")) {
      lines.push(Buffer.concat([...parts, rest.subarray(0, end)]).toString());
      clear();
      rest = rest.subarray(end + 1);
    }
    parts.push(rest);
    size += rest.length;
    if (size <= limitBytes) return;
    clear();
    throw new Error(`The server wrote a message of over ${limitBytes} bytes.`);
  };
  // The transport reports a line that throws here, such as one of a log, and reads on.
  const readMessage = () => {
    const line = lines.shift();
    return line === undefined ? null : messageIn(line);
  };
  Object.assign(transport, { _readBuffer: { append, readMessage, clear } });
}
