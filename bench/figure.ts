/** One line of the benchmark's report. */
export interface Figure {
  figure: string;
  value: string | number;
  target?: string;
}
