// Slack's markup. Every mention and every labelled link is written between < and >, so text with
// those escaped can hold neither.

/** A section holds 3,000 characters. The rest is for the brackets of links, and for fences. */
const PIECE_CHARACTERS = 2400;
const ESCAPES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
const FENCE = "```";
/** With no user's name before the host, which could pass for the host. */
const ADDRESS = /^https?:\/\/[\w.:-]+(?:[/?#][^|`]*)?$/;

export const escaped = (text: string): string =>
  text.replace(/[&<>]/g, (sign) => ESCAPES[sign] ?? "");

/**
 * Text as the markup of at most `most` sections. It is cut at a line's end where it can be, and
 * a block of code that is cut is closed and opened again.
 */
export function sectionsOf(text: string, most: number): { sections: string[]; whole: boolean } {
  const sections: string[] = [];
  let rest = text.trim().toWellFormed();
  let inCode = false;
  while (rest && sections.length < most) {
    const piece = rest.slice(0, endOfPiece(rest));
    rest = rest.slice(piece.length);
    if (!piece.trim()) continue;
    const opening = inCode ? `${FENCE}\n` : "";
    if (piece.split(FENCE).length % 2 === 0) inCode = !inCode;
    sections.push(opening + withLinks(piece) + (inCode && rest ? FENCE : ""));
  }
  return { sections, whole: !rest };
}

function endOfPiece(text: string): number {
  let end = 0;
  let size = 0;
  for (const character of text) {
    size += (ESCAPES[character] ?? character).length;
    if (size > PIECE_CHARACTERS) break;
    end += character.length;
  }
  if (end === text.length) return end;
  const breaks = ["\n", " "].map((sign) => text.lastIndexOf(sign, end - 1) + 1);
  return breaks.find((at) => at > end / 2) ?? end;
}

/** An address becomes a link that shows where it leads. */
function withLinks(text: string): string {
  return text.replace(/(https?:\/\/[^\s<>]+)|[&<>]/g, (found, word?: string) => {
    if (!word) return escaped(found);
    const trailing = word.includes("(") ? /[.,;:!?*'"`]+$/ : /[.,;:!?*'"`)\]]+$/;
    const address = word.replace(trailing, "");
    if (!ADDRESS.test(address)) return escaped(word);
    return `<${escaped(address)}>${word.slice(address.length)}`;
  });
}
