import { Presets, SingleBar } from "cli-progress";

/** Shows a bar on stderr while `work` runs. In a log, it is a line every ten seconds. */
export async function withProgress<T>(
  label: string,
  totalBytes: number,
  work: (report: (doneBytes: number) => void) => Promise<T>,
): Promise<T> {
  const megabytes = (bytes: number) => Math.round(bytes / 1e6);
  if (megabytes(totalBytes) < 10) return work(() => {});
  const bar = new SingleBar(
    {
      format: "{label} {bar} {percentage}%  {value} of {total} MB",
      barsize: 24,
      noTTYOutput: true,
      notTTYSchedule: 10_000,
      // The default switches the terminal's wrapping off, and an interrupt would leave it so.
      linewrap: true,
    },
    Presets.shades_classic,
  );
  bar.start(megabytes(totalBytes), 0, { label });
  try {
    return await work((done) => bar.update(megabytes(done)));
  } finally {
    bar.stop();
  }
}
