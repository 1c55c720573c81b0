/**
 * - `load`: the module could not be fetched, or is not one that this SDK runs.
 * - `stale`: the generated readers are those of another game or layout.
 * - `refused`: the module turned a call down. After a refused step the match cannot go on.
 * - `crashed`: the module trapped or exited. Every later call of that machine throws the same error.
 * - `malformed`: bytes do not fit the layout that they were read with.
 * - `closed`: the machine was closed.
 */
export type SimReason = "load" | "stale" | "refused" | "crashed" | "malformed" | "closed";

export class SimError extends Error {
  override readonly name = "SimError";

  constructor(
    readonly reason: SimReason,
    message: string,
    cause?: unknown,
  ) {
    super(message, cause === undefined ? undefined : { cause });
  }
}
