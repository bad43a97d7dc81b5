import moment from "moment-timezone";

const LAST_CHANGE = Date.UTC(2100, 0, 1);

/** The IANA time zones as the TZif files (RFC 8536) that Python's zoneinfo reads. */
export function timeZoneFiles(): [string, Uint8Array][] {
  return moment.tz.names().flatMap((name) => {
    const zone = moment.tz.zone(name);
    return zone ? [[`zoneinfo/${name}`, encodeZone(zone)]] : [];
  });
}

function encodeZone(zone: moment.MomentZone): Uint8Array {
  const changes = zone.untils.filter((until) => until < LAST_CHANGE);
  const periods = Array.from({ length: changes.length + 1 }, (_, index) => describe(zone, index));
  const kinds = [...new Map(periods.map((period) => [period.key, period])).values()];
  const names = [...new Set(kinds.map((kind) => kind.name))];

  const times = Buffer.alloc(8 * changes.length);
  for (const [index, time] of changes.entries()) {
    times.writeBigInt64BE(BigInt(Math.round(time / 1000)), 8 * index);
  }
  const kindAfter = periods.slice(1).map(({ key }) => kinds.findIndex((kind) => kind.key === key));
  const records = kinds.map(({ offset, summer, name }) => {
    const record = Buffer.alloc(6);
    record.writeInt32BE(offset);
    record[4] = Number(summer);
    record[5] = terminated(names.slice(0, names.indexOf(name))).length;
    return record;
  });
  const text = terminated(names);
  return Buffer.concat([
    header(0, 0, 0),
    header(changes.length, kinds.length, text.length),
    times,
    Buffer.from(kindAfter),
    ...records,
    text,
    Buffer.from("\n\n"),
  ]);
}

/** The source does not mark summer time: it is a period ahead of both its neighbours. */
function describe({ offsets, abbrs }: moment.MomentZone, index: number) {
  const west = offsets[index] ?? 0;
  const summer = west < (offsets[index - 1] ?? west) && west < (offsets[index + 1] ?? west);
  const name = abbrs[index] ?? "";
  return { offset: Math.round(-west * 60), summer, name, key: `${west} ${summer} ${name}` };
}

const terminated = (names: string[]) => Buffer.from(names.map((name) => `${name}\0`).join(""));

function header(changes: number, kinds: number, characters: number): Buffer {
  const bytes = Buffer.alloc(44);
  bytes.write("TZif2");
  bytes.writeUInt32BE(changes, 32);
  bytes.writeUInt32BE(kinds, 36);
  bytes.writeUInt32BE(characters, 40);
  return bytes;
}
