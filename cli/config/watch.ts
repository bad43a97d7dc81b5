import { existsSync, watchFile } from "node:fs";
import type { Baton } from "../../client/index.ts";
import { reasonOf } from "../errors.ts";
import { print, tell } from "../terminal.ts";
import { carryOut, isChange, showPlan } from "./apply.ts";
import { plan } from "./plan.ts";
import { readConfig } from "./read.ts";

/** Applies the file now, if it exists, and whenever it is saved. A fault is only reported. */
export function keepApplied(baton: Baton, file: string): Promise<void> {
  const applyNow = async () => {
    if (!existsSync(file)) return;
    try {
      const steps = await plan(baton, readConfig(file), false);
      showPlan(steps.filter(isChange));
      await carryOut(baton, steps);
      print(`Applied ${file}.`);
    } catch (error) {
      tell(reasonOf(error), "red");
    }
  };
  let latest = applyNow();
  // Polling also sees an editor that saves by replacing the file.
  watchFile(file, { interval: 500 }, () => {
    latest = latest.then(applyNow);
  });
  return latest;
}
