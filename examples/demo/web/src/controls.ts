import { element } from "./dom.js";
import { MoveReq } from "./gen/plaza_evenstep.js";
import type { Guest } from "./guest.js";
import type { Plaza } from "./plaza.js";
import type { Stage } from "./stage.js";
import type { XY } from "./walk.js";

/** Keeps under the schema's rate for MoveReq. */
const MOVE_INTERVAL_MS = 80;
/** A held key aims this far ahead, again and again. It is more than the fountain is wide. */
const REACH = 320;
const REAIM_MS = 400;

// By place on the keyboard, so that WASD works in any layout.
const DIRECTIONS: Record<string, XY | undefined> = {
  ArrowUp: { x: 0, y: -1 },
  ArrowLeft: { x: -1, y: 0 },
  ArrowDown: { x: 0, y: 1 },
  ArrowRight: { x: 1, y: 0 },
  KeyW: { x: 0, y: -1 },
  KeyA: { x: -1, y: 0 },
  KeyS: { x: 0, y: 1 },
  KeyD: { x: 1, y: 0 },
};

export function bindControls(guest: Guest, plaza: Plaza, stage: Stage): void {
  const move = mover(guest);
  const walkTo = (event: PointerEvent) => {
    if (event.buttons === 1) move(stage.groundAt({ x: event.offsetX, y: event.offsetY }));
  };
  stage.canvas.addEventListener("pointerdown", walkTo);
  stage.canvas.addEventListener("pointermove", walkTo);

  const held = new Set<string>();
  const steer = () => {
    const from = plaza.me?.position;
    const sum = (axis: keyof XY) => Math.sign([...held].reduce((total, code) => total + (DIRECTIONS[code]?.[axis] ?? 0), 0));
    const [x, y] = [sum("x"), sum("y")];
    move(from && (x || y) ? { x: from.x + x * REACH, y: from.y + y * REACH } : undefined);
  };
  setInterval(() => {
    if (held.size > 0) steer();
  }, REAIM_MS);
  addEventListener("keydown", (event) => {
    const { target, code, key } = event;
    if (target instanceof HTMLInputElement) {
      if (key === "Escape") target.blur();
    } else if (key === "Enter" && (target === document.body || target === stage.canvas)) {
      event.preventDefault();
      element("text", HTMLInputElement).focus();
    } else if (DIRECTIONS[code] && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      if (held.has(code)) return;
      held.add(code);
      steer();
    }
  });
  addEventListener("keyup", ({ code }) => {
    if (held.delete(code)) steer();
  });
  // A key that is let go in another window sends us no keyup.
  addEventListener("blur", () => {
    if (held.size === 0) return;
    held.clear();
    steer();
  });
}

/** Sends one move at a time. Only the newest waits, so an outage builds no backlog. `undefined` stops. */
function mover(guest: Guest): (to: XY | undefined) => void {
  let waiting: { to: XY | undefined } | undefined;
  let sending = false;
  const send = async () => {
    sending = true;
    while (waiting) {
      const request = waiting;
      waiting = undefined;
      const pause = new Promise((resolve) => setTimeout(resolve, MOVE_INTERVAL_MS));
      await guest.seat?.call(MoveReq, request).catch((error: unknown) => console.warn("a move failed:", error));
      await pause;
    }
    sending = false;
  };
  return (to) => {
    element("hint", HTMLElement).classList.add("learnt");
    waiting = { to };
    if (!sending) void send();
  };
}
