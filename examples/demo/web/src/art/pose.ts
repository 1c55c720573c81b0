/** A hand or a foot: how far ahead of the body, and how high. */
export type Limb = readonly [ahead: number, up: number];

/** A body seen from the side. Monsters follow only its first five fields. */
export interface Pose {
  /** In radians, forwards: of the whole body about its middle, and of the trunk about the hips. */
  spin: number;
  lean: number;
  /** How far the body is lowered, and how much wider than tall it is pressed. */
  sink: number;
  squash: number;
  /** How far the ogre's club is swung. */
  club: number;
  leadHand: Limb;
  rearHand: Limb;
  leadFoot: Limb;
  rearFoot: Limb;
}

export const READY: Pose = { spin: 0, lean: 0, sink: 0, squash: 1, club: 0, leadHand: [15, 27], rearHand: [7, 24], leadFoot: [6, 0], rearFoot: [-6, 0] };

export function mix(from: Pose, to: Pose, share: number): Pose {
  const value = (a: number, b: number) => a + (b - a) * share;
  const limb = (a: Limb, b: Limb): Limb => [value(a[0], b[0]), value(a[1], b[1])];
  return {
    spin: value(from.spin, to.spin), lean: value(from.lean, to.lean), sink: value(from.sink, to.sink),
    squash: value(from.squash, to.squash), club: value(from.club, to.club),
    leadHand: limb(from.leadHand, to.leadHand), rearHand: limb(from.rearHand, to.rearHand),
    leadFoot: limb(from.leadFoot, to.leadFoot), rearFoot: limb(from.rearFoot, to.rearFoot),
  };
}

/** The pose at a time, between keys that each say how they differ from standing ready. */
export function between(time: number, ...keys: [at: number, pose: Partial<Pose>][]): Pose {
  let [before, pose] = [0, READY];
  for (const [at, change] of keys) {
    const next = { ...READY, ...change };
    if (time < at) return mix(pose, next, 1 - (1 - (time - before) / (at - before)) ** 2);
    [before, pose] = [at, next];
  }
  return pose;
}
