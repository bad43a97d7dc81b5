const RealDate = Date;
/** Null while the clock runs as local workerd's does. */
let frozenAt = null;

/** Notes that some I/O has ended. */
export function tick() {
  if (frozenAt !== null) frozenAt = Math.max(frozenAt, RealDate.now());
}

/**
 * From now on the clock moves only when a request or an alarm arrives, a fetch is answered, or a
 * timer fires, and then only as far as the timer was set. Returns what a busy loop sees of it.
 */
export function freezeClock() {
  frozenAt = RealDate.now();
  const origin = frozenAt;
  globalThis.Date = class extends RealDate {
    static now = () => frozenAt;
    constructor(...values) {
      super(...(values.length > 0 ? values : [frozenAt]));
    }
  };
  Object.defineProperty(performance, "now", { value: () => frozenAt - origin });
  const start = setTimeout;
  globalThis.setTimeout = (callback, delay = 0, ...values) => {
    const due = frozenAt + Math.floor(delay);
    return start(() => {
      frozenAt = Math.max(frozenAt, due);
      callback(...values);
    }, delay);
  };

  const read = () => Date.now() + Date.parse(new Date().toISOString()) + performance.now();
  const before = read();
  let sum = 0;
  for (let count = 0; count < 2e7; count++) sum += Math.sqrt(count);
  return { movedMs: read() - before, sum };
}

/** The delays of the timers that have neither fired nor been cleared. */
const timers = new Map();

export function trackTimers() {
  for (const kind of ["Timeout", "Interval"]) {
    const [start, clear] = [globalThis[`set${kind}`], globalThis[`clear${kind}`]];
    globalThis[`set${kind}`] = (callback, delay, ...values) => {
      const timer = start(() => {
        if (kind === "Timeout") timers.delete(timer);
        callback(...values);
      }, delay);
      timers.set(timer, delay);
      return timer;
    };
    globalThis[`clear${kind}`] = (timer) => {
      timers.delete(timer);
      clear(timer);
    };
  }
}

export function pendingTimers() {
  return [...timers.values()];
}
