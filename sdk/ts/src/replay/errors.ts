/**
 * - `cut_short`: the file has no end, as a crash or a broken download leaves it.
 * - `damaged`: it was changed, is no replay, or passes a limit.
 * - `version`: it is in a format that this SDK does not know.
 * - `wrong_build`: another simulation made it.
 */
export type ReplayReason = "cut_short" | "damaged" | "version" | "wrong_build";

const GIST: Record<ReplayReason, string> = {
  cut_short: "is cut short",
  damaged: "is damaged",
  version: "is damaged or in a newer format",
  wrong_build: "was made by another simulation",
};

export class ReplayError extends Error {
  override readonly name = "ReplayError";

  constructor(
    readonly reason: ReplayReason,
    detail: string,
  ) {
    super(`the replay ${GIST[reason]}: ${detail}`);
  }
}
