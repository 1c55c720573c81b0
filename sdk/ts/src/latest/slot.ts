import type { Packet } from "../wire/frame.js";

/** A sender's soft slots. A receiver allows twice as many, since the two forget a seat at different moments. */
export const MAX_SOFT_SLOTS = 4096;

/**
 * Names what a newer message replaces an older one in. A keyless message has a slot to itself,
 * and an unsealed copy, which is refused later, displaces no sealed message.
 */
export function slotOf({ seat = 0, id, key, stamp = 0, sealed = false }: Packet): string {
  return key === undefined ? `${seat} #${stamp}` : `${seat} ${id} ${key} ${sealed}`;
}

export function isOfSeat(slot: string, seat: number): boolean {
  return slot.startsWith(`${seat} `);
}
