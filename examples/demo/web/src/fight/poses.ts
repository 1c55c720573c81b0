import type { Shape } from "../art/figure.js";
import { between, READY, type Pose } from "../art/pose.js";
import { TURN } from "../art/shapes.js";
import type { Action } from "./rules.js";

type Key = Partial<Pose>;

const TUCKED: Key = { sink: 9, lean: 0.7, leadHand: [9, 18], rearHand: [6, 18], leadFoot: [8, 12], rearFoot: [4, 10] };
const LYING: Record<Shape, Key> = {
  hero: { spin: -TURN / 4, sink: 17, leadHand: [4, 44], rearHand: [-3, 12], leadFoot: [5, 0], rearFoot: [0, -1] },
  slime: { squash: 1.6 },
  wolf: { spin: -TURN * 0.46, sink: 9 },
  ogre: { spin: -TURN / 4, sink: 12, club: 1 },
};
const FLUNG: Key = { lean: -0.3, leadHand: [18, 42], rearHand: [-14, 40], leadFoot: [14, 6], rearFoot: [-4, 0] };
const GUARD: Key = { sink: 3, lean: -0.08, leadHand: [13, 41], rearHand: [14, 32], leadFoot: [9, 0], rearFoot: [-10, 0] };
const LUNGE: Key = { sink: 2, leadFoot: [14, 0], rearFoot: [-14, 0] };
const ARMS_UP: Key = { leadHand: [19, 60], rearHand: [-19, 60] };

/** Each attack's wind-up and blow. */
const ATTACKS: Partial<Record<Action, [Key, Key]>> = {
  jab: [{ lean: -0.1, leadHand: [6, 28] }, { ...LUNGE, lean: 0.22, leadHand: [40, 33], rearHand: [0, 26] }],
  cross: [{ lean: -0.2, rearHand: [-14, 28] }, { ...LUNGE, lean: 0.4, rearHand: [44, 37], leadHand: [-10, 22] }],
  kick: [
    { lean: 0.2, sink: 3, leadFoot: [-4, 10] },
    { lean: -0.6, sink: -4, leadFoot: [44, 24], rearFoot: [-2, -3], leadHand: [10, 34], rearHand: [-18, 22] },
  ],
  launcher: [
    { ...LUNGE, sink: 8, lean: 0.5, leadHand: [2, 10] },
    { sink: -10, lean: -0.25, squash: 0.92, leadHand: [24, 70], rearHand: [-10, 18], leadFoot: [9, 11], rearFoot: [-4, -2] },
  ],
  airSmash: [
    { spin: -0.45, leadHand: [-8, 66], rearHand: [-14, 62], leadFoot: [-6, 6], rearFoot: [-14, 8] },
    { spin: 0.6, lean: 0.3, leadHand: [38, 26], rearHand: [34, 24], leadFoot: [8, 6], rearFoot: [-4, 4] },
  ],
  grabbing: [{ leadHand: [8, 40], rearHand: [4, 16] }, { ...LUNGE, lean: 0.35, leadHand: [36, 42], rearHand: [34, 24] }],
  throwing: [
    { ...LUNGE, lean: -0.35, leadHand: [16, 62], rearHand: [10, 60] },
    { ...LUNGE, lean: 0.65, leadHand: [36, 38], rearHand: [30, 30] },
  ],
  ultimate: [{ ...TUCKED, sink: -26, lean: 0.2 }, { ...LUNGE, sink: 5, squash: 1.08, leadHand: [32, 44], rearHand: [-32, 44] }],
  hop: [{ squash: 1.45, spin: -0.15 }, { squash: 0.72, spin: 0.7, sink: -16 }],
  pounce: [{ squash: 1.2, spin: 0.22, sink: 2 }, { squash: 1.15, spin: -0.3, sink: -18 }],
  slam: [{ squash: 0.9, spin: -0.25, sink: -5, club: -1.7 }, { squash: 1.16, spin: 0.3, sink: 3, club: 0.75 }],
};

export interface Moment {
  action: Action;
  /** With its fraction. */
  frame: number;
  frames: number;
  strikeFrame: number;
}

export function poseOf(shape: Shape, { action, frame, frames, strikeFrame }: Moment): Pose {
  const lying = LYING[shape];
  const attack = ATTACKS[action];
  if (attack) {
    const [windUp, blow] = attack;
    const recovery = strikeFrame + (frames - strikeFrame) * 0.5;
    return between(frame, [(strikeFrame - 1) * 0.8, windUp], [strikeFrame - 1, windUp], [strikeFrame, blow], [recovery, blow], [frames, {}]);
  }
  const wave = Math.sin(frame * 0.9);
  switch (action) {
    case "walking":
      return gait(frame * 0.55, 9, 0.08);
    case "running":
      return gait(frame * 0.7, 15, 0.35);
    case "guarding":
      return between(frame + 1, [2, GUARD]);
    case "held":
      return { ...READY, sink: -Math.min(frame * 2.5, 30), spin: -Math.min(frame * 0.06, 0.9), ...ARMS_UP, leadFoot: [wave * 10, 3], rearFoot: [-wave * 10, 3] };
    case "dodging":
      return { ...between(frame, [1, TUCKED], [9, TUCKED], [frames, {}]), spin: Math.min(frame / 9, 1) * TURN };
    case "hurt":
      return between(frame + 1, [1, { ...FLUNG, spin: -0.3, squash: 0.9 }], [5, { spin: -0.15, lean: -0.3 }], [frames, {}]);
    case "tumbling":
      return between(frame + 1, [1, { ...FLUNG, spin: -0.5 }], [12, { ...FLUNG, spin: -1.6, sink: 10 }]);
    case "down":
    case "out":
      return { ...READY, ...lying, sink: (lying.sink ?? 0) - Math.max(0, Math.sin(Math.min(frame, 6) * 0.52)) * 6 };
    case "rising":
      return between(frame, [0, lying], [frames / 2, { ...LUNGE, sink: 8, lean: 0.5 }], [frames, {}]);
    case "cheering":
      return { ...READY, ...ARMS_UP, sink: -Math.abs(Math.sin(frame * 0.3)) * 12 };
    default:
      return { ...READY, sink: 1 + Math.sin(frame * 0.28) };
  }
}

function gait(phase: number, length: number, lean: number): Pose {
  const [swing, lift] = [Math.sin(phase) * length, Math.cos(phase) * length * 0.55];
  return {
    ...READY, lean, sink: -Math.abs(lift) * 0.4,
    leadHand: [8 - swing * 0.8, 24], rearHand: [5 + swing * 0.8, 23], leadFoot: [swing, Math.max(0, lift)], rearFoot: [-swing, Math.max(0, -lift)],
  };
}
