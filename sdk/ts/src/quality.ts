/** How the link is doing. */
export interface Quality {
  /** The lane's smoothed round trip, or else the newest heartbeat's. */
  readonly rttMs: number;
  /** The recent share of this client's datagrams that were lost; 0 without a lane. */
  readonly loss: number;
  /** Whether realtime and soft messages travel as datagrams. */
  readonly lane: boolean;
  /** Whether the link is slow, lossy or silent. Soft messages then leave less often. */
  readonly weak: boolean;
}

/** Why a datagram, or a realtime or soft message, was dropped without an error. */
export type DropReason =
  | "malformed"
  | "unknown_lane"
  | "replayed"
  | "forged"
  | "unfinished_fragments"
  | "replaced"
  | "expired"
  | "no_path"
  | "stale"
  | "no_seat"
  | "too_many_keys";

export type CountDrop = (reason: DropReason) => void;
