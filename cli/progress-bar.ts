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

/** Shows a bar while `work` runs, unless there is little to do. */
export async function withProgress<T>(
  label: string,
  totalBytes: number,
  work: (report: (doneBytes: number) => void) => Promise<T>,
): Promise<T> {
  const megabytes = (bytes: number) => Math.round(bytes / 1e6);
  if (megabytes(totalBytes) < 10) return work(() => {});
  const bar = startBar(
    `${label} {bar} {percentage}%  {value} of {total} MB`,
    megabytes(totalBytes),
  );
  try {
    return await work((done) => bar.update(megabytes(done)));
  } finally {
    bar.stop();
  }
}
