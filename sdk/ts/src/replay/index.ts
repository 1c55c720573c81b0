// Reads and plays the replays that servers and clients record. See docs/typescript.md.

export { ReplayError, type ReplayReason } from "./errors.js";
export { Playback, type PlaybackOptions } from "./playback.js";
export type { End, Header, Place } from "./records.js";
export { Replay, type ReadOptions } from "./replay.js";
export type { Mismatch } from "./run.js";
