import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChild } from "preact";
import { useMemo } from "preact/hooks";
import { Block } from "./code.tsx";
import { OutsideLink } from "./link.tsx";

const MOST_CHARACTERS = 30_000;
/** The lexer's time grows with the square of the marks that it cannot pair, and it recurses. */
const MOST_MARKS = 2000;
/** Short rows are filled up, so a few marks can make many cells. */
const MOST_CELLS = 2000;
const DEEPEST = 16;

function isReadable(text: string): boolean {
  return text.length <= MOST_CHARACTERS && (text.match(/[*_~[<>`|\n]/g)?.length ?? 0) <= MOST_MARKS;
}

/** Markdown as elements. HTML in it stays text, and an image becomes a link. */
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
  return tokens.map((token) =>
    depth < DEEPEST ? one(token as MarkedToken, depth + 1) : token.raw,
  );
}

function one(token: MarkedToken, depth: number): ComponentChild {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{all(token.tokens, depth)}</p>;
    case "heading":
      return <h3>{all(token.tokens, depth)}</h3>;
    case "blockquote":
      return <blockquote>{all(token.tokens, depth)}</blockquote>;
    case "code":
      return <Block text={token.text} python={/^(py|json)/i.test(token.lang ?? "")} />;
    case "list": {
      const items = token.items.map((item) => <li>{all(item.tokens, depth)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      return token.header.length * token.rows.length > MOST_CELLS ? token.raw : table(token, depth);
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "strong":
      return <strong>{all(token.tokens, depth)}</strong>;
    case "em":
      return <em>{all(token.tokens, depth)}</em>;
    case "del":
      return <del>{all(token.tokens, depth)}</del>;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return <OutsideLink to={token.href}>{all(token.tokens, depth)}</OutsideLink>;
    case "image":
      return <OutsideLink to={token.href}>Image: {token.text || token.href}</OutsideLink>;
    case "text":
      return token.tokens ? all(token.tokens, depth) : token.text;
    case "escape":
      // Models write mathematics between \( and \).
      return "()[]".includes(token.text) ? token.raw : token.text;
    default:
      return token.raw;
  }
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
