import { decodeHTMLStrict } from "entities/decode";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChild } from "preact";
import { useMemo } from "preact/hooks";
import { Block } from "./code.tsx";
import { OutsideLink, webAddress } from "./link.tsx";

const MOST_CHARACTERS = 30_000;
/** The lexer's time grows with the square of the marks that it cannot pair, and it recurses. */
const MOST_MARKS = 2000;
/** Short rows are filled up, so a few marks can make many cells. */
const MOST_CELLS = 2000;
const DEEPEST = 16;

/** What may stand before and after emphasis. Chinese and Japanese have no spaces between words. */
const BEFORE_MARK = /^$|[\s(["'“‘«—–\u3000-\u9fff\uff00-\uffef]$/;
const AFTER_MARK = /^$|^[\s)\]"'”’».,:;!?—–\u3000-\u9fff\uff00-\uffef]/;
const ITEM_MARKER = /\d+[.)]|[-+*]/;

function isReadable(text: string): boolean {
  return text.length <= MOST_CHARACTERS && (text.match(/[*_~[<>`|\n]/g)?.length ?? 0) <= MOST_MARKS;
}

/**
 * Markdown as elements. HTML in it stays text, and an image becomes a link. A model's answer is
 * often not meant as Markdown, so a mark that could be part of a number, a formula, a name or a
 * path is shown as it was written.
 */
export function Markdown({ text }: { text: string }) {
  return useMemo(() => {
    const tokens = isReadable(text) && lex(text);
    if (!tokens) return <Block text={text} class="plain" lines={60} />;
    return <div class="markdown">{all(tokens)}</div>;
  }, [text]);
}

function lex(text: string): Token[] | null {
  try {
    return Lexer.lex(text);
  } catch {
    return null;
  }
}

function all(tokens: Token[], depth = 0): ComponentChild[] {
  return tokens.map((token, at) => {
    if (depth >= DEEPEST) return token.raw;
    const apart =
      BEFORE_MARK.test(tokens[at - 1]?.raw.slice(-1) ?? "") &&
      AFTER_MARK.test(tokens[at + 1]?.raw ?? "");
    return one(token as MarkedToken, depth + 1, apart);
  });
}

/** `apart`: whether no word touches it. */
function one(token: MarkedToken, depth: number, apart: boolean): ComponentChild {
  switch (token.type) {
    case "space":
      return null;
    case "def":
      return asWritten(token);
    case "paragraph":
      return <p>{all(token.tokens, depth)}</p>;
    case "heading":
      // As in "# of items".
      return /^ *# \p{Ll}/u.test(token.raw) ? (
        asWritten(token)
      ) : (
        <h3>{all(token.tokens, depth)}</h3>
      );
    case "blockquote":
      // As in "> 100" and ">= 5".
      if (/^[ >]*>[ ]*[-+.=\p{Sc}\d]/mu.test(token.raw)) return asWritten(token);
      return <blockquote>{all(token.tokens, depth)}</blockquote>;
    case "code": {
      const { text, lang = "" } = token;
      if (!/^([a-z][\w+#-]*)?$/i.test(lang)) return asWritten(token);
      return <Block text={text} python={/^(py|json)/i.test(lang)} />;
    }
    case "list":
      return list(token, depth);
    case "table":
      return isWholeTable(token) ? table(token, depth) : asWritten(token);
    case "hr":
      return <hr />;
    case "br":
      return token.raw;
    case "strong":
    case "em":
    case "del":
      return emphasis(token, depth, apart);
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
    case "image": {
      // As in `rows[0](x)`.
      if (!webAddress(token.href) || token.title) return token.raw;
      const words =
        token.type === "link" ? all(token.tokens, depth) : `Image: ${token.text || token.href}`;
      return <OutsideLink to={token.href}>{words}</OutsideLink>;
    }
    case "text":
      return token.tokens ? all(token.tokens, depth) : decodeHTMLStrict(token.raw);
    case "html":
      return token.block ? asWritten(token) : token.raw;
    default:
      // An escape too: its backslash may be that of a path, or of mathematics between \( and \).
      return token.raw;
  }
}

function asWritten({ raw }: Token): ComponentChild {
  return <p>{raw.trimEnd()}</p>;
}

/** `2*3*4`, `__init__` and `10~20~30` are not emphasis, and nor are the stars of a glob. */
function emphasis(token: Tokens.Strong | Tokens.Em | Tokens.Del, depth: number, apart: boolean) {
  const mark = /^(\*\*?|~~)(?![/.])/.test(token.raw);
  const inside = all(token.tokens, depth);
  if (mark && apart) return <token.type>{inside}</token.type>;
  const width = token.type === "strong" || token.raw.startsWith("~~") ? 2 : 1;
  return [token.raw.slice(0, width), inside, token.raw.slice(-width)];
}

/** Markers are text. A browser would renumber the items, and cut off a long number. */
function list({ items, ordered }: Tokens.List, depth: number): ComponentChild {
  const List = ordered ? "ol" : "ul";
  return (
    <List>
      {items.map(({ raw, text, tokens }) => {
        const marker = ITEM_MARKER.exec(raw)?.[0];
        return (
          <li>
            <span class="marker">{marker === "*" && text ? "•" : marker}</span>
            <div>{all(tokens, depth)}</div>
          </li>
        );
      })}
    </List>
  );
}

/** Markdown drops the cells that a row has beyond its header's. */
function isWholeTable({ raw, header, rows }: Tokens.Table): boolean {
  if (header.length * rows.length > MOST_CELLS) return false;
  const content = (text: string) => text.replace(/[\s|:\\-]/g, "");
  const cells = [header, ...rows].flat().map(({ text }) => text);
  return content(cells.join("")) === content(raw);
}

function table({ header, rows }: Tokens.Table, depth: number): ComponentChild {
  const cells = (Cell: "th" | "td", row: Tokens.TableCell[]) => (
    <tr>
      {row.map(({ align, tokens }) => (
        <Cell class={align === "right" ? "number" : undefined}>{all(tokens, depth)}</Cell>
      ))}
    </tr>
  );
  return (
    <div class="scrolls">
      <table>
        <thead>{cells("th", header)}</thead>
        <tbody>{rows.map((row) => cells("td", row))}</tbody>
      </table>
    </div>
  );
}
