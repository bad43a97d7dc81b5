import { deflateSync } from "node:zlib";

/** One red pixel. */
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==",
  "base64",
);

/** A PDF with a line of text on each page. */
export function pdfOf(...pages: string[]): Buffer {
  const kids = pages.map((_, at) => `${4 + 2 * at} 0 R`).join(" ");
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Kids[${kids}]/Count ${pages.length}>>`,
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ...pages.flatMap((line, at) => {
      const content = `BT /F1 12 Tf 72 720 Td (${line}) Tj ET`;
      return [
        `<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F1 3 0 R>>>>/Contents ${5 + 2 * at} 0 R>>`,
        `<</Length ${content.length}>>\nstream\n${content}\nendstream`,
      ];
    }),
  ];
  return assembled(objects);
}

/**
 * One page, whose content is the first of `contents`. Each draws the next with `/Next Do`, and all
 * are compressed `times` over.
 */
export function packedPdf(contents: string[], times = 1): Buffer {
  const resources = (at: number) => `/Resources<</Font<</F1 3 0 R>>/XObject<</Next ${at} 0 R>>>>`;
  const streams = contents.map((content, at) => {
    let bytes = Buffer.from(content);
    for (let time = 0; time < times; time++) bytes = deflateSync(bytes);
    const fields = `/Subtype/Form/BBox[0 0 612 792]${resources(6 + at)}/Length ${bytes.length}`;
    const filters = "/FlateDecode".repeat(times);
    return `<<${fields}/Filter[${filters}]>>\nstream\n${bytes.toString("latin1")}\nendstream`;
  });
  return assembled([
    "<</Type/Catalog/Pages 2 0 R>>",
    "<</Type/Pages/Kids[4 0 R]/Count 1>>",
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    `<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]${resources(6)}/Contents 5 0 R>>`,
    ...streams,
  ]);
}

function assembled(objects: string[]): Buffer {
  let body = "%PDF-1.4\n";
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [at, object] of objects.entries()) {
    table += `${String(body.length).padStart(10, "0")} 00000 n \n`;
    body += `${at + 1} 0 obj\n${object}\nendobj\n`;
  }
  const trailer = `trailer\n<</Size ${objects.length + 1}/Root 1 0 R>>\nstartxref\n${body.length}\n%%EOF`;
  return Buffer.from(body + table + trailer, "latin1");
}
