import { Buffer } from "node:buffer";

// The two encodings of OTLP's ExportTraceServiceRequest. OpenTelemetry's own exporters take spans
// from its SDK, which times them itself and keeps them in memory, so they would be of no use here.

/** A number that is a double even when it is whole. Any other number is an integer. */
export class Double {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }
}

type Value = string | number | boolean | Double | string[];
export type Attributes = Record<string, Value | undefined>;

/** Times are in milliseconds. */
export interface Span {
  traceId: string;
  spanId: string;
  parentId?: string;
  state?: string;
  name: string;
  isClient: boolean;
  start: number;
  end: number;
  attributes: Attributes;
  events: { name: string; at: number; attributes: Attributes }[];
  droppedEvents: number;
  /** The status's description, if the status is an error. */
  error?: string;
}

const KINDS = { internal: 1, client: 3 };
const STATUS_ERROR = 2;
const SAMPLED = 1;

/** A span in OTLP's JSON. */
export function spanJson(span: Span): object {
  return {
    traceId: span.traceId,
    spanId: span.spanId,
    traceState: span.state,
    parentSpanId: span.parentId,
    flags: SAMPLED,
    name: span.name.toWellFormed(),
    kind: span.isClient ? KINDS.client : KINDS.internal,
    startTimeUnixNano: nanoseconds(span.start),
    endTimeUnixNano: nanoseconds(span.end),
    attributes: pairs(span.attributes),
    events: span.events.map(({ name, at, attributes }) => ({
      timeUnixNano: nanoseconds(at),
      name,
      attributes: pairs(attributes),
    })),
    droppedEventsCount: span.droppedEvents || undefined,
    status:
      span.error === undefined ? {} : { code: STATUS_ERROR, message: span.error.toWellFormed() },
  };
}

export function requestJson(resource: Attributes, spans: object[]): object {
  const scopeSpans = [{ scope: { name: "baton" }, spans }];
  return { resourceSpans: [{ resource: { attributes: pairs(resource) }, scopeSpans }] };
}

const nanoseconds = (ms: number) => `${Math.round(ms)}000000`;

function pairs(attributes: Attributes): object[] {
  return Object.entries(attributes).flatMap(([key, value]) =>
    value === undefined ? [] : { key, value: anyValue(value) },
  );
}

function anyValue(value: Value): object {
  if (typeof value === "string") return { stringValue: value.toWellFormed() };
  if (typeof value === "boolean") return { boolValue: value };
  if (typeof value === "number") return { intValue: String(Math.round(value)) };
  if (value instanceof Double) return { doubleValue: value.value };
  return { arrayValue: { values: value.map(anyValue) } };
}

type Scalar = "text" | "hex" | "varint" | "fixed32" | "fixed64" | "double";
/** A protobuf message: each field's number and type, by its name in JSON. */
type Message = { [field: string]: [number, Scalar | Message] };

const ANY_VALUE: Message = {
  stringValue: [1, "text"],
  boolValue: [2, "varint"],
  intValue: [3, "varint"],
  doubleValue: [4, "double"],
  arrayValue: [5, { values: [1, { stringValue: [1, "text"] }] }],
};
const PAIR: Message = { key: [1, "text"], value: [2, ANY_VALUE] };
const SPAN: Message = {
  traceId: [1, "hex"],
  spanId: [2, "hex"],
  traceState: [3, "text"],
  parentSpanId: [4, "hex"],
  name: [5, "text"],
  kind: [6, "varint"],
  startTimeUnixNano: [7, "fixed64"],
  endTimeUnixNano: [8, "fixed64"],
  attributes: [9, PAIR],
  events: [11, { timeUnixNano: [1, "fixed64"], name: [2, "text"], attributes: [3, PAIR] }],
  droppedEventsCount: [12, "varint"],
  status: [15, { message: [2, "text"], code: [3, "varint"] }],
  flags: [16, "fixed32"],
};
const SCOPE_SPANS: Message = { scope: [1, { name: [1, "text"] }], spans: [2, SPAN] };
const REQUEST: Message = {
  resourceSpans: [1, { resource: [1, { attributes: [1, PAIR] }], scopeSpans: [2, SCOPE_SPANS] }],
};
const WIRE_TYPES = { varint: 0, fixed64: 1, double: 1, delimited: 2, fixed32: 5 };

/** The same request as protobuf. */
export const requestProtobuf = (json: object) => encode(REQUEST, json);

function encode(message: Message, json: unknown): Buffer {
  const fields = Object.entries(message).flatMap(([name, [number, type]]) =>
    [Object(json)[name] ?? []].flat().flatMap((value) => {
      const [wireType, bytes] = encodeValue(type, value);
      const length = wireType === WIRE_TYPES.delimited ? [varint(bytes.length)] : [];
      return [varint(number * 8 + wireType), ...length, bytes];
    }),
  );
  return Buffer.concat(fields);
}

function encodeValue(type: Scalar | Message, value: string | number): [number, Buffer] {
  if (typeof type === "object") return [WIRE_TYPES.delimited, encode(type, value)];
  if (type === "text" || type === "hex") {
    return [WIRE_TYPES.delimited, Buffer.from(String(value), type === "hex" ? "hex" : "utf8")];
  }
  if (type === "varint") return [WIRE_TYPES.varint, varint(value)];
  const bytes = Buffer.alloc(type === "fixed32" ? 4 : 8);
  if (type === "fixed32") bytes.writeUInt32LE(Number(value));
  else if (type === "fixed64") bytes.writeBigUInt64LE(BigInt(value));
  else bytes.writeDoubleLE(Number(value));
  return [WIRE_TYPES[type], bytes];
}

function varint(value: string | number): Buffer {
  const bytes: number[] = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

/** Whether a collector's reply of success says that it rejected some of the spans. */
export function rejectsSome(reply: Buffer): boolean {
  // In protobuf: field 1, its length, and within it field 1, which is left out if it is zero.
  const afterLength = reply.findIndex((byte, at) => at > 0 && byte < 128) + 1;
  if (reply[0] === 10 && reply[afterLength] === 8) return reply[afterLength + 1] !== 0;
  return /"rejected_?spans":\s*"?[1-9]/i.test(reply.toString());
}
