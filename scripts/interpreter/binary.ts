// The outer structure of WebAssembly's binary format.
export const SECTION = { custom: 0, import: 2, memory: 5, export: 7, code: 10 };

const HEADER = Buffer.from("\0asm\x01\0\0\0");

/** Contents by id, in the module's order. There can be one custom section. */
type Sections = Map<number, Uint8Array>;

export function leb(value: number): number[] {
  return value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...leb(value >>> 7)];
}

function readLeb(bytes: Uint8Array): [value: number, rest: Uint8Array] {
  const size = bytes.findIndex((byte) => byte < 0x80) + 1;
  const value = bytes.subarray(0, size).reduceRight((high, byte) => high * 128 + (byte & 0x7f), 0);
  return [value, bytes.subarray(size)];
}

export function sized(bytes: Uint8Array): Buffer {
  return Buffer.concat([Buffer.from(leb(bytes.length)), bytes]);
}

export function readSections(wasm: Uint8Array): Sections {
  const sections: Sections = new Map();
  for (let unread = wasm.subarray(HEADER.length); unread.length > 0; ) {
    const [size, rest] = readLeb(unread.subarray(1));
    sections.set(unread[0] as number, rest.subarray(0, size));
    unread = rest.subarray(size);
  }
  return sections;
}

export function appendEntry(sections: Sections, id: number, entry: number[]): void {
  const [count, entries] = readLeb(sections.get(id) as Uint8Array);
  sections.set(id, Buffer.concat([Buffer.from(leb(count + 1)), entries, Buffer.from(entry)]));
}

export function writeModule(sections: Sections): Uint8Array {
  const parts = [...sections].flatMap(([id, contents]) => [Buffer.of(id), sized(contents)]);
  return Buffer.concat([HEADER, ...parts]);
}
