import type { Replica } from "./avatar/replica.js";
import type { Walker } from "./avatar/walker.js";
import type { Pose } from "./motion/space.js";
import type { Stay } from "./stay.js";

/** One that is in view. After it has left it keeps its last state and pose; if it enters again, that is a new object. */
export interface Entity<S> {
  /** The id that the server knows it by. */
  readonly id: number;
  /** The newest state. Only read it: a change makes a new one. */
  readonly state: S;
  /** It is in a battle, or on its way to another world. */
  readonly busy: boolean;
  /** It is so far off that it gets no updates. Its state and pose are the last that came. */
  readonly distant: boolean;
  /** The speed that the server has given it, in cells a second. */
  readonly speed: number;
  /** Where to draw it at a time near the present on `client.clock`, which is `performance.now()`. The player's own is predicted. */
  pose(at?: number): Pose;
  /** Names what `pose` shows at that time. Send it with a shot, as a `uint64`, for the server's `Entity.Saw`. */
  sight(at?: number): bigint;
}

/** An entity, with the parts that only the world uses. */
export class SeenEntity<S> implements Entity<S> {
  readonly id: number;
  /** What `state` is of. */
  encoded: Uint8Array;
  private final: Pose | undefined;

  constructor(
    public state: S,
    private readonly replica: Replica,
    private readonly mover: Replica | Walker,
    private readonly stay: Stay,
  ) {
    this.id = replica.id;
    this.encoded = replica.state;
  }

  get busy(): boolean {
    return this.replica.busy;
  }

  get distant(): boolean {
    return this.replica.distant;
  }

  get speed(): number {
    return this.mover.speed;
  }

  pose(at?: number): Pose {
    return this.final ?? this.mover.pose(this.stay.at(at));
  }

  sight(at?: number): bigint {
    return BigInt(this.final ? 0 : this.replica.sight(this.stay.at(at)));
  }

  freeze(): void {
    this.final = { ...this.pose(), moving: false };
  }
}
