import { Codes, EvenstepError } from "@evenstep/client";
import type { Notice } from "./chat.js";
import { element } from "./dom.js";
import type { Guest } from "./guest.js";
import type { Town } from "./town/town.js";

/** Shows the visitor's name, and lets them change it. */
export function showName(guest: Guest, { world }: Town, notice: Notice): void {
  const input = element("name", HTMLInputElement);
  const refresh = () => {
    if (document.activeElement !== input) input.value = world.self?.state.name ?? "";
  };
  world.on("world", refresh);
  world.on("change", (entity, before) => entity === world.self && entity.state.name !== before.name && refresh());
  input.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing) input.blur();
  });
  input.addEventListener("change", () => {
    guest.rename(input.value).catch((error: unknown) => {
      const tooFast = error instanceof EvenstepError && error.code === Codes.rate_limited;
      notice(tooFast ? "Wait a moment before changing your name again." : "Your name was not changed.");
      refresh();
    });
  });
}
