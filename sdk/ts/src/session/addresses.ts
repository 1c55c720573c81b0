/** How long WebTransport may take to open when there is something to fall back to. Blocked UDP only ever times out. */
const FALLBACK_AFTER_MS = 3000;
/** How long WebTransport is passed over after it timed out where another URL worked. */
const SHUN_MS = 5 * 60_000;

/** Chooses the URL of each attempt. One that has worked is kept until it fails. */
export class Addresses {
  private index = 0;
  private readonly unusable = new Set<string>();
  private readonly shunnedUntil = new Map<string, number>();
  /** The WebTransport URLs that have timed out since the last pause. */
  private slow: string[] = [];

  constructor(private readonly urls: readonly string[]) {}

  get current(): string {
    return this.urls[this.index] ?? "";
  }

  openTimeoutMs(usualMs: number): number {
    return this.hasFallback ? Math.min(usualMs, FALLBACK_AFTER_MS) : usualMs;
  }

  /** Notes that the current URL can never work here, and reports whether that is so of them all. */
  discard(): boolean {
    this.unusable.add(this.current);
    return this.urls.every((url) => this.unusable.has(url));
  }

  worked(now: number): void {
    for (const url of this.slow.splice(0)) this.shunnedUntil.set(url, now + SHUN_MS);
  }

  /** Moves on, and reports whether that is a fallback, which needs no pause. */
  failed(timedOut: boolean, now: number): boolean {
    const fallback = this.hasFallback;
    // When the fallback fails too, the whole network was down, which says nothing about UDP.
    if (!fallback) this.slow = [];
    else if (timedOut) this.slow.push(this.current);
    const [from, count] = [this.index, this.urls.length];
    do this.index = (this.index + 1) % count;
    while (this.index !== from && (this.unusable.has(this.current) || now < (this.shunnedUntil.get(this.current) ?? now)));
    return fallback;
  }

  private get hasFallback(): boolean {
    const others = this.urls.slice(this.index + 1).filter((url) => !this.unusable.has(url));
    return isWebTransport(this.current) && others.some((url) => !isWebTransport(url));
  }
}

export function isWebTransport(url: string): boolean {
  return /^https:/i.test(url);
}
