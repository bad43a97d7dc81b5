import { Presets, SingleBar } from "cli-progress";

/** On stderr. In a log, it is a line every ten seconds. */
export function startBar(format: string, total: number, done = 0): SingleBar {
  const options = {
    format,
    barsize: 24,
    noTTYOutput: true,
    notTTYSchedule: 10_000,
    // The default switches the terminal's wrapping off, and an interrupt would leave it so.
    linewrap: true,
  };
  const bar = new SingleBar(options, Presets.shades_classic);
  bar.start(total, done);
  return bar;
}
