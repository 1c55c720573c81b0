import { element } from "./dom.js";
import type { XY } from "./geometry.js";
import type { Stage } from "./stage.js";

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
/** A pointer that is held this long leads the player on, also if only the camera moves. */
const DRAG_MS = 250;

/** Hands the mouse, touch and keys to whichever scene is on the stage. */
export function bindControls(stage: Stage): void {
  bindPointer(stage);
  const held = new Set<string>();
  const steer = () => {
    const sum = (axis: keyof XY) => Math.sign([...held].reduce((total, code) => total + (DIRECTIONS[code]?.[axis] ?? 0), 0));
    const length = Math.hypot(sum("x"), sum("y")) || 1;
    stage.steer({ x: sum("x") / length, y: sum("y") / length });
  };
  addEventListener("keydown", (event) => {
    const { target, code, key } = event;
    if (target instanceof HTMLInputElement && target.type === "range" && key.startsWith("Arrow")) {
      // These move the slider.
    } else if (target instanceof HTMLInputElement && target.type === "text") {
      if (key === "Escape") target.blur();
    } else if (event.ctrlKey || event.metaKey || event.altKey) {
      // These are the browser's.
    } else if (key === "Enter" && (target === document.body || target === stage.canvas)) {
      event.preventDefault();
      element("text", HTMLInputElement).focus();
    } else if (DIRECTIONS[code]) {
      event.preventDefault();
      if (held.has(code)) return;
      held.add(code);
      dropHint();
      steer();
    } else if (code === "Space" && target instanceof HTMLButtonElement) {
      // This presses the button.
    } else if (!event.repeat && stage.scene.key(code)) {
      event.preventDefault();
    }
  });
  addEventListener("keyup", ({ code }) => {
    if (held.delete(code)) steer();
    else stage.scene.release?.(code);
  });
  // A key that is let go in another window sends us no keyup.
  addEventListener("blur", () => {
    stage.scene.release?.();
    if (held.size === 0) return;
    held.clear();
    steer();
  });
}

function bindPointer(stage: Stage): void {
  const { canvas, camera } = stage;
  let at: XY = { x: 0, y: 0 };
  let dragging: ReturnType<typeof setInterval> | undefined;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    at = { x: event.offsetX, y: event.offsetY };
    dropHint();
    stage.scene.point(camera.toCells(at), "press");
    clearInterval(dragging);
    dragging = setInterval(() => stage.scene.point(camera.toCells(at), "drag"), DRAG_MS);
  });
  canvas.addEventListener("pointermove", (event) => {
    at = { x: event.offsetX, y: event.offsetY };
    if (event.pointerType === "mouse") stage.scene.point(camera.toCells(at), "hover");
  });
  const lift = () => {
    clearInterval(dragging);
    stage.scene.point(camera.toCells(at), "lift");
  };
  for (const end of ["pointerup", "pointercancel"]) canvas.addEventListener(end, lift);
  addEventListener("blur", lift);
  canvas.addEventListener("contextmenu", (event) => {
    event.preventDefault();
    stage.scene.point(camera.toCells(at), "secondary");
  });
}

export function dropHint(): void {
  element("hint", HTMLElement).classList.add("learnt");
}
