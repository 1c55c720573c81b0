import { Codes, EvenstepError } from "@evenstep/client";
import { outfit } from "./art/outfit.js";
import type { Notice } from "./chat.js";
import { element, textElement } from "./dom.js";
import type { Player } from "./gen/plaza_evenstep.js";
import type { Guest } from "./guest.js";
import type { Plaza } from "./plaza.js";

/** Lists who is here, and lets the visitor change their name. */
export function showRoster(guest: Guest, plaza: Plaza, notice: Notice): void {
  const count = element("count", HTMLElement);
  const roster = element("roster", HTMLElement);
  const input = element("name", HTMLInputElement);
  const showName = () => {
    if (document.activeElement !== input) input.value = plaza.me?.player.name ?? "";
  };

  plaza.onPlayers(() => {
    const players = [...plaza.actors.values()].map((actor) => actor.player);
    count.textContent = `${players.length} here`;
    roster.replaceChildren(...players.sort((a, b) => Number(a.bot) - Number(b.bot)).map(entry));
    showName();
  });
  input.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing) input.blur();
  });
  input.addEventListener("change", () => {
    guest.rename(input.value).catch((error: unknown) => {
      const tooFast = error instanceof EvenstepError && error.code === Codes.rate_limited;
      notice(tooFast ? "Wait a moment before changing your name again." : "Your name was not changed.");
      showName();
    });
  });
}

function entry(player: Player): HTMLElement {
  const item = document.createElement("li");
  item.style.color = outfit(player.look).ink;
  item.append(textElement("bdi", player.name));
  if (player.bot) item.append(textElement("small", "bot"));
  if (player.away) item.append(textElement("small", "away"));
  return item;
}
