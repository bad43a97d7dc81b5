import Papa from "papaparse";
import { CliError } from "../errors.ts";
import { fieldName, fieldsOf, INPUT_NAMES, newlineOf, type Row, type Sheet } from "./sheet.ts";

const DELIMITERS = [",", ";", "\t", "|"];
/** Titles and notes may stand above the header. */
const HEADER_WITHIN = 50;
/** A spreadsheet would run a cell that begins so. */
const FORMULA = /^(?=[=+\-@\t\r])/;

export function readCsv(file: string, text: string): Sheet {
  const newline = newlineOf(text);
  const plain = text.replace(/\r\n?/g, "\n");
  const { delimiter, headerAt, header } = findHeader(file, plain);
  const { data: table, errors } = Papa.parse<string[]>(plain, { delimiter, newline: "\n" });
  let next = 1;
  const lines = table.map((cells) => {
    const line = next;
    next += cells.join("").split("\n").length;
    return line;
  });
  if (errors[0]) {
    throw new CliError(
      `${file}, line ${lines[errors[0].row ?? 0]}: a quoted cell is not closed properly. Within one, write each " as "".`,
    );
  }

  const rubricAt = header.includes("rubric") ? header.indexOf("rubric") : header.length;
  const rows = table.flatMap((cells, at): Row[] => {
    const repeatsHeader = header.every((name, column) => name === fieldName(cells[column] ?? ""));
    if (at <= headerAt || repeatsHeader || !cells.some((cell) => cell.trim())) return [];
    const line = lines[at] ?? 0;
    if (cells.slice(header.length).some((cell) => cell.trim())) {
      throw new CliError(
        `${file}, line ${line}: it has more cells than the header. Put quotes around a cell that holds ${JSON.stringify(delimiter)}.`,
      );
    }
    const setRubric: Row["setRubric"] = (rubric) => {
      if (rubricAt === header.length) (table[headerAt] as string[])[rubricAt] = "rubric";
      cells[rubricAt] = JSON.stringify(rubric);
    };
    return [
      {
        line,
        fields: fieldsOf(header.map((name, column) => [name, cells[column] ?? ""])),
        setRubric,
      },
    ];
  });

  const inputName = INPUT_NAMES.find((name) => header.includes(name));
  return {
    rows,
    delimiter,
    append(input) {
      if (table.at(-1)?.join() === "") table.pop();
      table.push(
        header.map((name) => (name === inputName ? input.replace(FORMULA, "'") : "")),
        [""],
      );
    },
    text() {
      const width = table[headerAt]?.length ?? 0;
      const filled = table.map((cells, at) =>
        at < headerAt || cells.join() === ""
          ? cells
          : Array.from(
              { length: Math.max(width, cells.length) },
              (_, column) => cells[column] ?? "",
            ),
      );
      return Papa.unparse(filled, { delimiter, newline });
    },
  };
}

/** The delimiter is the one under which a row names the task's column, and the most others. */
function findHeader(file: string, text: string) {
  const candidates = DELIMITERS.flatMap((delimiter) => {
    const { data } = Papa.parse<string[]>(text, {
      delimiter,
      newline: "\n",
      preview: HEADER_WITHIN,
    });
    const found = data.map((cells, headerAt) => ({
      delimiter,
      headerAt,
      header: cells.map(fieldName),
    }));
    return found
      .filter(({ header }) => header.some((name) => INPUT_NAMES.includes(name)))
      .slice(0, 1);
  });
  const [best] = candidates.toSorted(
    (a, b) => a.headerAt - b.headerAt || b.header.length - a.header.length,
  );
  if (!best) {
    throw new CliError(
      `${file} has no column for the task. Give it a header row, with one of: ${INPUT_NAMES.join(", ")}.`,
    );
  }
  const twice = best.header.find((name, at) => name && best.header.indexOf(name) < at);
  if (twice) throw new CliError(`${file} has two columns named "${twice}". Rename one.`);
  return best;
}
