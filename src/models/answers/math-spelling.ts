import { NAMES } from "./math-values.ts";

const TEXT = String.raw`\\(?:text(?:bf|rm|it)?|mbox|math(?:rm|bf)|operatorname)\s?\{([^{}]*)\}`;
const UNIT_POWER = String.raw`(?:\^\{?[23]\}?)?`;
const NO_UNIT = `(?:${NAMES}|and|or|thousand|million|billion)\\b`;

/** In order. Each takes away a way of writing that says nothing about the value. */
const REWRITES: [RegExp, string][] = [
  [/\s+/g, " "],
  [/(?<=\d)(?:,\\! ?|\{,\}|\\,)(?=\d{3})/g, ""],
  [/\\\\(?:\[\d+\w\w\])?/g, ";"],
  [/\\(?:left|right|[bB]igg?[lr]?|displaystyle|q?quad)(?![a-z])|\\[!,;: ()[\]]|\\?\$|[~`€£]/g, " "],
  [/^ *\*\*|\*\*[. ]*$/g, ""],
  [/\\[dtc](frac|binom)/g, "\\$1"],
  [/\*\*/g, "^"],
  [/\\(?:cdot|times)|[×·⋅]/g, "*"],
  [/\\div|÷/g, "/"],
  [/[−–]/g, "-"],
  [/√/g, "\\sqrt "],
  [/π/g, "\\pi "],
  [/∞|\binf(?:inity)?\b/g, "\\infty "],
  [/\\pm(?![a-z])|\+\/-/g, "±"],
  [/\\cup|(?<=[)\]] ?)U(?= ?[([])/g, "∪"],
  [/\\leq?(?![a-z])|<=/g, "≤"],
  [/\\geq?(?![a-z])|>=/g, "≥"],
  [/²/g, "^2"],
  [/³/g, "^3"],
  [/\^ ?\\circ|\^ ?\{\\circ\}|\\degree|°|\\?%/g, ""],
  [/\\begin\{(?:[pb]?matrix|array\}\{\w*)\}/g, "⟦"],
  [/\\end\{(?:[pb]?matrix|array)\}/g, "⟧"],
  [/\\([{}])/g, "$1"],
  [/ +/g, " "],
  [/^ | ?\.? ?$/g, ""],
  [new RegExp(String.raw`(?<=[\d}i] ?)(?!\S+\{ ?${NO_UNIT})${TEXT}${UNIT_POWER}$`), ""],
  [new RegExp(TEXT, "g"), " $1 "],
  [
    new RegExp(`(?<=[\\d}])(?: (?!${NO_UNIT})(?:[a-z]{3,}|[cmk]m|ft|kg|sq)){1,2}${UNIT_POWER}$`),
    "",
  ],
  [/,? +(?:and|or) /g, ","],
  [/^ *[a-z] ?(?:\\in(?![a-z])|∈)/i, ""],
  [/(?<=^|= ?)(-?\d{1,3}(?:,\d{3})+(?:\.\d+)?) *$/g, "⟨$1⟩"],
  [/,(?=[\d,.]*⟩)|[⟨⟩]/g, ""],
  [
    /(?<![\d.^_}])(\d+)(?: ?\\frac ?\{(\d+)\} ?\{(\d+)\}| ?\\frac ?(\d)(\d)| (\d+)\/(\d+))/g,
    "($1+$2$4$6/$3$5$7)",
  ],
];

/** Mathematics in LaTeX, Unicode or a program's notation, in the one spelling that is compared. */
export function respell(text: string): string {
  return REWRITES.reduce((spelled, [from, to]) => spelled.replace(from, to), text).trim();
}
