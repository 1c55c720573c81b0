import { Codes, EvenstepError } from "../errors.js";
import { BattleInput, BattleReport } from "../gen/battle_evenstep.js";
import type { NotifyType } from "../message.js";
import type { Seat } from "../seat.js";

/** Sends what the core has for the server. */
export class Uplink {
  /** Reports that found the queue full. While there are any, the core keeps the later ones. */
  private readonly unsent: Uint8Array[] = [];

  constructor(private readonly seat: Seat) {}

  get wantsReports(): boolean {
    return this.unsent.length === 0;
  }

  send({ reports, input }: { reports: readonly Uint8Array[]; input: Uint8Array }): void {
    this.unsent.push(...reports);
    for (let data = this.unsent[0]; data && this.post(BattleReport, data); data = this.unsent[0]) this.unsent.shift();
    if (input.length > 0) this.post(BattleInput, input);
  }

  /** Returns false if the queue is full. A lost seat is heard of anyway, and a lost session leads to that or to a new start. */
  private post(type: NotifyType<unknown, { data: Uint8Array }>, data: Uint8Array): boolean {
    try {
      this.seat.send(type, { data });
      return true;
    } catch (error) {
      if (!(error instanceof EvenstepError)) throw error;
      return error.code !== Codes.queue_full;
    }
  }
}

/** Leaving can only fail if the seat is lost anyway. */
export function giveUp(seat: Seat | undefined): void {
  seat?.leave().catch(() => undefined);
}
