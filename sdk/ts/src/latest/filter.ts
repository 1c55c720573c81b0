import { Class, type Packet } from "../wire/frame.js";
import { Window } from "../wire/window.js";
import { MAX_SOFT_SLOTS, isOfSeat, slotOf } from "./slot.js";

const MAX_SLOTS = 2 * MAX_SOFT_SLOTS;

/** Lets through only what is newer than all before it in its slot. */
export class Filter {
  private readonly realtime = new Map<string, number>();
  private readonly soft = new Map<string, number>();
  private readonly keyless = new Window();
  private readonly sealedKeyless = new Window();
  /** Of keyed realtime messages: the highest stamp, and what that was when their slots were last forgotten. */
  private newest = 0;
  private floor = 0;

  /** Records the message, or returns why it must be dropped. */
  pass(message: Packet): "stale" | "too_many_keys" | undefined {
    const { stamp = 0 } = message;
    if (message.key === undefined) {
      const window = message.sealed ? this.sealedKeyless : this.keyless;
      if (!window.fresh(stamp)) return "stale";
      window.mark(stamp);
      return undefined;
    }
    const soft = message.class === Class.soft;
    const table = soft ? this.soft : this.realtime;
    const slot = slotOf(message);
    const last = table.get(slot);
    if (stamp <= (last ?? (soft ? 0 : this.floor))) return "stale";
    if (last === undefined && table.size >= MAX_SLOTS) {
      // A forgotten soft slot could not tell a resend from a stale copy.
      if (soft) return "too_many_keys";
      table.clear();
      this.floor = this.newest;
    }
    table.set(slot, stamp);
    if (!soft) this.newest = Math.max(this.newest, stamp);
    return undefined;
  }

  forgetSeat(seat: number): void {
    for (const table of [this.realtime, this.soft]) {
      for (const slot of table.keys()) if (isOfSeat(slot, seat)) table.delete(slot);
    }
  }
}
