//   | generation u8 | number varint | time varint | heard×2 + hasOwn varint | own? | changes

import { Reader } from "../../wire/bytes.js";
import { Body, type Corner, type Stretch } from "../motion/body.js";
import { MAX_LEG_POINTS, type Leg } from "../motion/leg.js";
import { MAX_SPEED, MAX_TIME, ORIGIN } from "../motion/space.js";
import { readFigure, readSpot } from "./figure.js";
import { upTo, within } from "./numbers.js";

const MAX_COUNT = Number.MAX_SAFE_INTEGER;
const MAX_OWN_PARTS = 2048;
const MAX_STATE_UPDATE = 32 << 10;
const READING_STEPS = 16;

/** The flags of a change. Its top three bits are the entity's tier. */
export const Flag = { leg: 0x01, jumped: 0x02, gone: 0x02, state: 0x04, entered: 0x08, busy: 0x10 } as const;

/** Why an epoch began, in the order of the wire's numbers. */
export const CAUSES = ["spawned", "corrected", "late", "blocked", "teleported", "stunned", "knocked_back", "led"] as const;

export interface Update {
  readonly generation: number;
  readonly number: number;
  readonly time: number;
  /** How many moves of the epoch the server has accepted. */
  readonly heard: number;
  /** Undefined if the client's own prediction holds. */
  readonly own: Own | undefined;
  readonly changes: readonly Change[];
}

/** The viewer's own body, as the server has it after the moves heard. */
export interface Own {
  readonly epoch: number;
  readonly cause: number;
  readonly body: Body;
}

/** The news of one entity. */
export interface Change {
  readonly id: number;
  readonly flags: number;
  readonly leg: Leg | undefined;
  /** An update of a view. It points into the packet. */
  readonly state: Uint8Array | undefined;
}

export const tierOf = (change: Change) => change.flags >> 5;
export const leaves = (change: Change) => (change.flags & (Flag.gone | Flag.leg)) === Flag.gone;

/** Throws a RangeError if the update is malformed. */
export function readUpdate(packed: Uint8Array): Update {
  const reader = new Reader(packed);
  const generation = reader.byte();
  const number = upTo(reader, MAX_COUNT);
  const time = upTo(reader, MAX_TIME);
  const heard = upTo(reader, MAX_COUNT);
  const own = heard % 2 === 1 ? readOwn(reader) : undefined;
  const changes: Change[] = [];
  while (!reader.done) {
    const id = upTo(reader, MAX_COUNT);
    const flags = reader.byte();
    const leg = flags & Flag.leg ? readLeg(reader, time) : undefined;
    changes.push({ id, flags, leg, state: flags & Flag.state ? reader.take(upTo(reader, MAX_STATE_UPDATE)) : undefined });
  }
  return { generation, number, time, heard: Math.floor(heard / 2), own, changes };
}

function readLeg(reader: Reader, told: number): Leg {
  return { time: told - within(reader, MAX_TIME), speed: upTo(reader, MAX_SPEED), ...readFigure(reader, MAX_LEG_POINTS) };
}

function readOwn(reader: Reader): Own {
  const epoch = upTo(reader, MAX_COUNT);
  const cause = reader.byte();
  const floor = upTo(reader, MAX_TIME);
  let steps = 0;
  const reading = () => (steps += within(reader, 2 ** 50 - 1)) / READING_STEPS;
  const pace: Stretch[] = [];
  for (let left = upTo(reader, MAX_OWN_PARTS), time = 0; left > 0; left--) {
    time += upTo(reader, MAX_TIME);
    pace.push({ time, speed: upTo(reader, MAX_SPEED), reading: reading() });
  }
  const track: Corner[] = [];
  for (let left = upTo(reader, MAX_OWN_PARTS), spot = ORIGIN; left > 0; left--) {
    spot = readSpot(reader, spot, true);
    track.push({ spot, facing: reader.byte(), reading: reading() });
  }
  if (pace.length === 0 || track.length === 0) throw new RangeError("a body without a pace or a track");
  return { epoch, cause, body: new Body(track, pace, floor) };
}
