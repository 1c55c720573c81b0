/** The listeners to one thing. One that throws or rejects is reported, and the others still run. */
export class Listeners<A extends unknown[]> {
  /** Replaced rather than changed, so that a listener may subscribe or unsubscribe. */
  private entries: readonly { listener: (...args: A) => unknown; active: boolean }[] = [];

  constructor(private readonly report: (error: unknown) => void) {}

  get empty(): boolean {
    return this.entries.length === 0;
  }

  add(listener: (...args: A) => unknown): () => void {
    const entry = { listener, active: true };
    this.entries = [...this.entries, entry];
    return () => {
      entry.active = false;
      this.entries = this.entries.filter((other) => other !== entry);
    };
  }

  emit(...args: A): void {
    for (const entry of this.entries) {
      if (!entry.active) continue;
      try {
        const result = entry.listener(...args);
        if (result instanceof Promise) result.catch(this.report);
      } catch (error) {
        this.report(error);
      }
    }
  }
}
