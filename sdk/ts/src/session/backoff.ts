const FIRST_MS = 100;
const LONGEST_MS = 5000;

/**
 * The pause before a retry, given how many came before it and a random number in [0, 1).
 * Most cuts heal at once, so the first retry does not wait. The jitter spreads out the
 * players that one outage cut together.
 */
export function backoffMs(retries: number, random: number): number {
  if (retries === 0) return 0;
  return (Math.min(LONGEST_MS, FIRST_MS * 2 ** retries) * (1 + random)) / 2;
}
