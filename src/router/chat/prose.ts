// What of a model's reply a person may see before it is known whether the reply is an answer.
// Holding back too much costs little, since an answer is sent whole when its run ends.

/** A fence, a call's markup, or a line that begins as JSON or Python does. */
const CODE =
  /```|~~~|<[\w|｜/]|\[TOOL_|\bto=|^[ \t]{0,40}(?:[{[]|(?:import|from|for|if|def|while|try|with|await)\b|[\w.]{1,200}(?:\(| ?= ))/gm;

/** The word that is being written, and with it a line's first word, which `=` may yet follow. */
const UNSETTLED = /^[ \t]*[!-~]+[ \t]+[!-~]*$|[!-~]*$/;
const LONGEST_UNSETTLED = 250;

/** The reply up to its first sign of code. There is none before `from`. */
export function proseOf(reply: string, from = 0): string {
  CODE.lastIndex = from;
  return reply.slice(0, CODE.exec(reply)?.index).trimEnd();
}

/** The same of a reply that is still being written, without the words that may turn into code. */
export function proseSoFar(reply: string, from: number): string {
  const lastLine =
    reply
      .slice(-LONGEST_UNSETTLED)
      .split(/[\r\n]/)
      .at(-1) ?? "";
  const settled = reply.length - (UNSETTLED.exec(lastLine)?.[0].length ?? 0);
  return proseOf(reply, from).slice(0, settled).trimEnd();
}
