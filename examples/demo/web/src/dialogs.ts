// The small panels that come and go at the top of the page.

import { EvenstepError } from "@evenstep/client";
import { element, write } from "./dom.js";

const TOAST_MS = 4500;

const REFUSALS: Record<string, string | undefined> = {
  "fight.no_target": "They are gone.",
  "fight.too_far": "They are too far away.",
  "fight.target_busy": "They are busy. Try someone else.",
  "fight.busy": "You are in a fight already.",
  "fight.no_challenge": "That challenge is over.",
  "fight.no_fight": "That fight is over.",
  "fight.too_soon": "They have just said no. Give them a moment.",
  "shop.short": "You cannot afford that. Fights pay gold, and gold buys roses.",
  "evenstep.already_queued": "You are waiting for a match already.",
  "evenstep.unavailable": "The cluster cannot do that just now. Try again in a moment.",
  "evenstep.room_lost": "The fight’s server is gone.",
  "evenstep.rate_limited": "Not so fast.",
  "evenstep.wrong_build": "The server has another version of the fight. Reload the page.",
};

let toastTimer: ReturnType<typeof setTimeout> | undefined;

export function toast(text: string): void {
  const panel = element("toast", HTMLElement);
  Object.assign(panel, { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (panel.hidden = true), TOAST_MS);
}

export function toastFailure(error: unknown): void {
  if (error instanceof EvenstepError) toast(REFUSALS[error.key] ?? `That did not work (${error.key}).`);
  else toast(error instanceof Error ? error.message : String(error));
}

const waits = new Map<string, { text: string; progress: number | undefined }>();

/** Shows what `who` is waiting for, or without a text that it no longer is. `progress` is from 0 to 1, if known. */
export function showWait(who: string, text?: string, progress?: number): void {
  if (text !== undefined) waits.set(who, { text, progress });
  else if (!waits.delete(who)) return;
  const [first] = waits.values();
  element("wait", HTMLElement).hidden = !first;
  write(element("waiting", HTMLElement), first?.text ?? "");
  const bar = element("progress", HTMLProgressElement);
  if (first?.progress === undefined) bar.removeAttribute("value");
  else bar.value = first.progress;
}
