import type { CountDrop } from "../quality.js";
import { concat } from "../wire/bytes.js";
import { MAX_PAYLOAD_BYTES, type Piece } from "./packet.js";

// With these, a server can make the client hold at most 270 KiB.
const MAX_PIECES = 32;
const MAX_GROUPS = 8;
const GROUP_LIFE_MS = 5000;

export interface Fragment {
  readonly piece: Piece;
  readonly payload: Uint8Array;
}

/** Cuts a record that is too long for one packet. */
export function cut(record: Uint8Array, group: number): Fragment[] {
  const count = Math.ceil(record.length / MAX_PAYLOAD_BYTES);
  return Array.from({ length: count }, (_, index) => ({
    piece: { group, index, count },
    payload: record.subarray(index * MAX_PAYLOAD_BYTES, (index + 1) * MAX_PAYLOAD_BYTES),
  }));
}

/** The records of which some pieces have come. */
export class Groups {
  /** Oldest first. */
  private readonly groups = new Map<number, { count: number; missing: number; pieces: Uint8Array[]; expires: number }>();

  constructor(private readonly dropped: CountDrop) {}

  /** Returns the whole record if this was its last missing piece. */
  add({ piece: { group: id, index, count }, payload }: Fragment, now: number): Uint8Array | undefined {
    const group = this.groups.get(id) ?? { count, missing: count, pieces: [], expires: now + GROUP_LIFE_MS };
    const short = index < count - 1 && payload.length !== MAX_PAYLOAD_BYTES;
    if (count < 2 || count > MAX_PIECES || index >= count || short || count !== group.count) {
      this.dropped("malformed");
      return undefined;
    }
    this.groups.set(id, group);
    for (const oldest of this.groups.keys()) if (this.groups.size > MAX_GROUPS) this.abandon(oldest);
    if (!group.pieces[index]) group.missing--;
    group.pieces[index] = payload;
    if (group.missing > 0) return undefined;
    this.groups.delete(id);
    return concat(group.pieces);
  }

  /** Returns when it must next be called. */
  expire(now: number): number {
    for (const [id, { expires }] of this.groups) {
      if (expires > now) return expires;
      this.abandon(id);
    }
    return Infinity;
  }

  private abandon(id: number): void {
    this.groups.delete(id);
    this.dropped("unfinished_fragments");
  }
}
