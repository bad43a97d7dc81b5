import { useLayoutEffect, useState } from "preact/hooks";

const SLOT = "baton.tasks";
const changes = new EventTarget();

/** By session and run. */
type Lines = Record<string, string>;

const stored = (): Lines => JSON.parse(sessionStorage.getItem(SLOT) ?? "{}");

function store(lines: Lines): void {
  try {
    sessionStorage.setItem(SLOT, JSON.stringify(lines));
  } catch {
    throw new Error(
      "The browser has no room for this task. Download the others, and clear the list.",
    );
  }
  changes.dispatchEvent(new Event("change"));
}

/** The lines of a task file that this tab has gathered, which several runs may show at once. */
export function useTaskList() {
  const [lines, setLines] = useState(stored);
  useLayoutEffect(() => {
    const update = () => setLines(stored());
    changes.addEventListener("change", update);
    return () => changes.removeEventListener("change", update);
  }, []);
  const add = (run: string, line: string) => store({ ...stored(), [run]: line });
  return { lines, add, clear: () => store({}) };
}
