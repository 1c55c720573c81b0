// What browsers, Node and WeChat all have. It is declared here so that none of their types is needed.

import type { Clock, Platform } from "./platform.js";

declare function setTimeout(run: () => void, ms: number): unknown;
declare function clearTimeout(timer: unknown): void;
declare const console: { error(...values: unknown[]): void };

/** Hosts run a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function hostClock(now: () => number): Clock {
  return {
    now,
    after(ms, run) {
      const timer = setTimeout(run, Math.min(Math.ceil(ms), LONGEST_TIMER_MS));
      return () => {
        clearTimeout(timer);
      };
    },
  };
}

/** Fills in what the game left out. An option that is set to undefined counts as left out. */
export function withPlatform<O extends Partial<Platform>>(options: O, host: Platform): O & Platform {
  return {
    ...options,
    dial: options.dial ?? host.dial,
    dialDatagrams: options.dialDatagrams ?? host.dialDatagrams,
    clock: options.clock ?? host.clock,
    storage: options.storage ?? host.storage,
    wakeSignal: options.wakeSignal ?? host.wakeSignal,
    logError: options.logError ?? logToConsole,
  };
}

export function logToConsole(error: unknown): void {
  console.error("evenstep:", error);
}
