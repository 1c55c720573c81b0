import type { EvenstepError } from "../errors.js";

const FIRST_MS = 100;
const LONGEST_MS = 5000;
const LONGEST_ASKED_MS = 60_000;

/**
 * The pause before a retry, given how many came before it and a random number in [0, 1).
 * Most cuts heal at once, so the first retry does not wait. The jitter spreads out the
 * players that one outage cut together.
 */
export function backoffMs(retries: number, random: number): number {
  if (retries === 0) return 0;
  return (Math.min(LONGEST_MS, FIRST_MS * 2 ** retries) * (1 + random)) / 2;
}

/** The pause that a refusal asks for, with up to a quarter more as jitter, or 0. */
export function askedMs({ args }: EvenstepError, random: () => number): number {
  const text = args.retry_ms ?? "";
  return /^\d+$/.test(text) ? Math.min(Number(text), LONGEST_ASKED_MS) * (1 + random() / 4) : 0;
}
