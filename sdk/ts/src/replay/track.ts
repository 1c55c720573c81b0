import { writeArgs } from "../sim/machine.js";
import { Writer } from "../sim/writer.js";
import { Model } from "./model.js";
import { MAX_TICKS } from "./records.js";

/** Holds the inputs of consecutive ticks, each as a request of `evenstep_step`. */
export class Track {
  private readonly model: Model;
  private readonly requests = new Writer();
  private readonly ends: number[] = [];

  constructor(
    readonly first: number,
    players: number,
    readonly inputSize: number,
  ) {
    this.model = new Model(players, inputSize);
  }

  /** The number of the tick after the last. */
  get next(): number {
    return this.first + this.ends.length;
  }

  /** Appends a run's ticks, and tells `spend` the bytes that each takes. */
  decode(ticks: number, run: Uint8Array, spend: (bytes: number) => void): void {
    const { model, requests: w } = this;
    if (this.next + ticks > MAX_TICKS) throw new RangeError(`a replay holds at most ${MAX_TICKS} ticks`);
    model.coder.start(run);
    for (let left = ticks; left > 0; left--) {
      model.tick(this.next);
      const start = w.skip(0);
      w.uint64(BigInt(this.next));
      w.sized(model.held);
      w.sized(model.presence);
      w.uint32(model.commands.length);
      for (const { player, slot, kind, args } of model.commands) {
        w.int32(player);
        w.uint8(slot);
        w.uint16(kind);
        writeArgs(w, args);
      }
      spend(w.skip(0) - start);
      this.ends.push(w.skip(0));
    }
    model.coder.finish();
  }

  at(tick: number): Uint8Array {
    return this.requests.written().subarray(this.ends[tick - this.first - 1] ?? 0, this.ends[tick - this.first]);
  }
}
