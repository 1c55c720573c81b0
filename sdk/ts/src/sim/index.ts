// Runs a simulation that `evenstep build` made, in browsers and in Node. See docs/webassembly.md.

export { SimError, type SimReason } from "./errors.js";
export { decodeEvent, decodeState, encodeInput, type Emitted, type Game } from "./game.js";
export { isOpen, type Handle, type Scheduled, type Timeline } from "./kit.js";
export { SERVER, type Command, type Machine, type Player, type Setup, type Tick } from "./machine.js";
export type { Reader } from "./reader.js";
export { Simulation, type Identity, type LoadOptions, type ModuleSource } from "./simulation.js";
export type { Writer } from "./writer.js";
