import { element } from "../dom.js";
import type { XY } from "../geometry.js";
import type { COMMANDS, HOLD } from "./rules.js";

export type Move = keyof typeof COMMANDS | keyof typeof HOLD;

/** By key. Each but running has a button with its name as the id. */
export const MOVES: Record<string, Move | undefined> = {
  KeyJ: "attack", KeyK: "launcher", KeyL: "throw", Space: "dodge", KeyI: "guard", KeyU: "ultimate", KeyH: "potion", ShiftLeft: "run", ShiftRight: "run",
};

export interface Hands {
  press(move: Move): void;
  lift(move: Move): void;
  /** Full tilt has length 1. */
  tilt(thumb: XY | undefined): void;
}

const [THROW_PIXELS, DEAD_ZONE] = [48, 0.2];

/** Runs the buttons and the stick on the screen, until the signal. */
export function bindPad(hands: Hands, signal: AbortSignal): void {
  const hold = (target: HTMLElement, down: (event: PointerEvent) => void, up: () => void) => {
    target.addEventListener("pointerdown", (event) => {
      event.preventDefault();
      target.setPointerCapture(event.pointerId);
      down(event);
    }, { signal });
    target.addEventListener("lostpointercapture", up, { signal });
    // Focus stays with the canvas, and a long press opens no menu.
    for (const type of ["mousedown", "contextmenu"]) target.addEventListener(type, (event) => event.preventDefault(), { signal });
  };
  for (const move of Object.values(MOVES)) {
    if (move && move !== "run") hold(element(move, HTMLElement), () => hands.press(move), () => hands.lift(move));
  }

  const [stick, knob] = [element("stick", HTMLElement), element("knob", HTMLElement)];
  const push = ({ offsetX, offsetY, pointerId }: PointerEvent) => {
    if (!stick.hasPointerCapture(pointerId)) return;
    const [x, y] = [offsetX - stick.clientWidth / 2, offsetY - stick.clientHeight / 2];
    const full = Math.max(THROW_PIXELS, Math.hypot(x, y));
    knob.style.translate = `${(x / full) * THROW_PIXELS}px ${(y / full) * THROW_PIXELS}px`;
    hands.tilt(Math.hypot(x, y) / full < DEAD_ZONE ? undefined : { x: x / full, y: y / full });
  };
  const letGo = () => {
    knob.style.translate = "";
    hands.tilt(undefined);
  };
  hold(stick, push, letGo);
  stick.addEventListener("pointermove", push, { signal });
  signal.addEventListener("abort", letGo);
}
