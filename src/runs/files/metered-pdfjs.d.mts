// The types of what scripts/pdf-reader.ts writes beside this file.
export { getDocument } from "unpdf/pdfjs";

export const meter: {
  /** A decoder is about to take this much more memory. */
  inflate(bytes: number): void;
  /** Counts down with each byte that is parsed. Below zero, each calls `parse`. */
  unreported: number;
  parse(): void;
  /** A page or a form is begun. */
  draw(): void;
};
