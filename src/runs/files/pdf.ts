import { AsyncLocalStorage } from "node:async_hooks";
import { FILE_LIMITS } from "../../api/files.ts";
import type { Text } from "./text.ts";
import { FILE_WORDS } from "./wording.ts";

const WORDS = FILE_WORDS.pdf;
const REPORTED_BYTES = 4096;

/**
 * What is left for reading one PDF. It counts work, since a Worker's clock stands still while it
 * computes. PDF.js skips over most errors, so after the first refusal every report throws.
 */
class Allowance {
  refusal: string | undefined;
  readonly #deadline = Date.now() + 1000 * FILE_LIMITS.pdfSeconds;
  readonly #left = {
    pageInflated: FILE_LIMITS.pdfInflatedPerPage,
    inflated: FILE_LIMITS.pdfInflated,
    parsed: FILE_LIMITS.pdfParsed,
    drawn: FILE_LIMITS.pdfForms,
  };

  spend(what: "pageInflated" | "inflated" | "parsed" | "drawn", amount: number): void {
    this.#left[what] -= amount;
    if (this.#left[what] < 0) this.refusal ??= WORDS.tooComplex;
    this.check();
  }

  /** Lets the isolate's other requests go on, which also moves the clock. */
  async turnPage(): Promise<void> {
    await new Promise((resolve) => setTimeout(resolve, 0));
    this.#left.pageInflated = FILE_LIMITS.pdfInflatedPerPage;
    if (Date.now() > this.#deadline) this.refusal ??= WORDS.tooComplex;
    this.check();
  }

  check(): void {
    if (this.refusal) throw new Error(this.refusal);
  }
}

/** An isolate may be reading several PDFs, with one copy of PDF.js. */
const allowances = new AsyncLocalStorage<Allowance>();

/** PDF.js is large, so an isolate evaluates it only when it first needs it. */
async function loadReader() {
  const { getDocument, meter } = await import("./metered-pdfjs.mjs");
  const spend: Allowance["spend"] = (what, amount) => allowances.getStore()?.spend(what, amount);
  meter.inflate = (bytes) => {
    spend("pageInflated", bytes);
    spend("inflated", bytes);
  };
  meter.unreported = 0;
  meter.parse = () => {
    spend("parsed", REPORTED_BYTES);
    meter.unreported = REPORTED_BYTES;
  };
  meter.draw = () => spend("drawn", 1);
  return getDocument;
}

/** A PDF's text, with a form feed between its pages. It takes over the memory of `data`. */
export async function pdfText(data: Uint8Array): Promise<Text> {
  const getDocument = await loadReader();
  const allowance = new Allowance();
  return allowances.run(allowance, async () => {
    // Its warnings would put parts of the document in the log.
    const loading = getDocument({ data, verbosity: 0, useWasm: false, useSystemFonts: true });
    try {
      return await readPages(await loading.promise, allowance);
    } catch (error) {
      const isLocked = Object(error).name === "PasswordException";
      return { error: allowance.refusal ?? (isLocked ? WORDS.locked : WORDS.damaged) };
    } finally {
      await loading.destroy();
    }
  });
}

type Pdf = Awaited<ReturnType<Awaited<ReturnType<typeof loadReader>>>["promise"]>;

async function readPages(pdf: Pdf, allowance: Allowance): Promise<Text> {
  const { pdfBytes, pdfPages, pdfCharacters } = FILE_LIMITS;
  if (pdf.numPages > pdfPages) return { error: WORDS.tooLarge(pdfBytes, pdfPages) };
  let text = "";
  for (let number = 1; number <= pdf.numPages; number++) {
    await allowance.turnPage();
    const page = await pdf.getPage(number);
    if (number > 1) text += "\n\f";
    // A refusal ends the stream, at PDF.js's next report.
    for await (const { items } of page.streamTextContent()) {
      for (const { str = "", hasEOL } of items) text += hasEOL ? `${str}\n` : str;
      if (text.length > pdfCharacters) allowance.refusal ??= WORDS.tooMuchText(pdfCharacters);
    }
    page.cleanup();
  }
  allowance.check();
  return /\S/.test(text) ? { text } : { error: WORDS.noText };
}
