// Plays the battles that a server hosts, with a module from `evenstep build`. See docs/typescript.md.

export type { BattleEvent, Ending, Fate, Frame, Notice, Outcome, Phase, Receipt, Refusal, Stats, Status } from "./frame.js";
export { listen, offline, type ListenOptions, type OfflineOptions } from "./listen.js";
export type { Match, MatchOptions } from "./match.js";
export type { Offer } from "./offer.js";
export { Smoother, type SmootherOptions } from "./smoother.js";
