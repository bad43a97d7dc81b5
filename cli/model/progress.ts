import { startBar } from "../progress-bar.ts";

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
