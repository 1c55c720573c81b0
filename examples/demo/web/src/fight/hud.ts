import { element, textElement, write } from "../dom.js";
import type { Arena, Fighter } from "../gen/fight_sim.js";
import { actionOf, DRAW, ESCAPE_FRAMES, FIGHTING, FULL_CHARGE, shapeOf, TICK_RATE } from "./rules.js";
import type { Picture, Show } from "./show.js";
import type { Tally } from "./tally.js";

const MODES = { fight: "", watch: "Live", replay: "Replay" };
const OPENING_TICKS = 24;

const part = (id: string) => element(id, HTMLElement);
const fill = (bar: HTMLElement, share: number) => bar.style.setProperty("--share", share.toFixed(3));

function makeRow(hero: boolean) {
  const parts = {
    name: textElement("bdi", ""),
    figure: textElement("span", "", "health"),
    health: textElement("div", "", "bar"),
    charge: textElement("div", "", "bar charge"),
  };
  const root = textElement("div", "", "fighter panel");
  root.append(...Object.values(parts));
  parts.charge.hidden = !hero;
  return { root, ...parts };
}

/** The panels over a fight. */
export class Hud {
  private readonly rows: ReturnType<typeof makeRow>[] = [];

  constructor(
    private readonly show: Show,
    private readonly nameOf: (fighter: Fighter) => string,
  ) {
    for (const id of ["ours", "theirs", "banner", "combo"]) part(id).replaceChildren();
    write(part("mode"), MODES[show.name]);
    write(part("leave"), show.name === "fight" ? "Give up" : "Back to the world");
  }

  update({ current: arena, phase }: Picture, tally: Tally): void {
    const own = arena.fighters[this.show.place];
    const ourTeam = (own ?? arena.fighters[0])?.team;
    for (const fighter of arena.fighters) this.updateRow(fighter, fighter.team === ourTeam);
    write(part("seconds"), String(Math.ceil((arena.timeLimit - arena.tick) / TICK_RATE)));
    announce(part("banner"), phase === "waiting" || phase === "catching_up" ? "" : this.banner(arena, own));
    const hits = Math.max(...(own ? [own] : arena.fighters).map(({ index }) => tally.combo(index, arena.tick)));
    announce(part("combo"), hits > 1 ? `${hits} HITS` : "");

    const left = own && actionOf(own.action) === "held" ? 1 - (own.frame + 1) / ESCAPE_FRAMES : 0;
    part("escape").hidden = left <= 0;
    if (left > 0) fill(part("escape"), left);
    if (!own) return;
    part("ultimate").classList.toggle("spent", own.charge < FULL_CHARGE);
    part("potion").classList.toggle("spent", own.potions === 0);
    if (part("potion").dataset.count !== String(own.potions)) part("potion").dataset.count = String(own.potions);
  }

  private updateRow(fighter: Fighter, ours: boolean): void {
    const row = (this.rows[fighter.index] ??= makeRow(shapeOf(fighter.kind) === "hero"));
    if (!row.root.isConnected) part(ours ? "ours" : "theirs").append(row.root);
    row.root.classList.toggle("beaten", fighter.health <= 0 || !fighter.present);
    write(row.name, this.nameOf(fighter) + (fighter.present ? (fighter.away ? " · away" : "") : " · left"));
    write(row.figure, String(fighter.health));
    fill(row.health, fighter.health / fighter.maxHealth);
    fill(row.charge, fighter.charge / FULL_CHARGE);
    row.charge.classList.toggle("full", fighter.charge >= FULL_CHARGE);
  }

  private banner({ phase, tick, timeLimit, winner, fighters, ending }: Arena, own: Fighter | undefined): string {
    if (phase === FIGHTING) return tick < OPENING_TICKS ? "FIGHT!" : "";
    if (winner === DRAW) return tick >= timeLimit ? "TIME UP" : "DRAW";
    const knockOut = fighters.some(({ health }) => health <= 0);
    if (own && !(knockOut && ending > TICK_RATE)) return own.team === winner ? "VICTORY" : "DEFEAT";
    return knockOut ? "K.O." : "GAVE UP";
  }
}

function announce(target: HTMLElement, text: string): void {
  if (text && text !== target.textContent) target.animate({ scale: [1.7, 1] }, { duration: 160, easing: "ease-out" });
  write(target, text);
}
