import { NAMES } from "../art/figure.js";
import { element, textElement } from "../dom.js";
import { minutes } from "../fight/replay.js";
import { Proof, Verdict, type Bout, type Contender, type FightEnded } from "../gen/fight_evenstep.js";
import { shapeOfKind } from "../town/actor.js";

/** What this tab itself saw of a match. */
export interface Witness {
  match: string;
  bestCombo: number;
  /** Of its own last state, if it got that far. */
  hash: bigint | undefined;
}

const VERDICTS: Partial<Record<Verdict, string>> = { [Verdict.WON]: "Victory", [Verdict.LOST]: "Defeat", [Verdict.DRAWN]: "A draw", [Verdict.WATCHED]: "Fight over" };
const PROOFS: Partial<Record<Proof, string>> = {
  [Proof.MAJORITY]: "Most players reported this result.",
  [Proof.UNANIMOUS]: "Every player reported this result.",
  [Proof.SIMULATED]: "The server re-ran the fight to check this.",
};

export function replayLink(match: string): string {
  return `#replay=${match}`;
}

function side(contenders: Contender[]): string {
  const [first] = contenders;
  const name = first?.name === "" ? NAMES[shapeOfKind(first.kind)] : (first?.name ?? "");
  return contenders.length > 1 ? `${name} ×${contenders.length}` : name;
}

/** Such as "Ann vs Slime ×2". */
export function titleOf({ contenders }: Bout): (Node | string)[] {
  const teams = [...new Set(contenders.map(({ team }) => team))];
  return teams.flatMap((team) => [" vs ", textElement("bdi", side(contenders.filter((other) => other.team === team)))]).slice(1);
}

export function hideCard(): void {
  element("card", HTMLElement).hidden = true;
}

export function showCard(end: FightEnded, witness: Witness | undefined): void {
  const { bout, verdict, gold } = end;
  const own = witness?.match === bout?.match ? witness : undefined;
  const figures = {
    Winner: verdict === Verdict.WATCHED && side(bout?.contenders.filter(({ team }) => team === end.winner) ?? []),
    Gold: gold > 0 && `+${gold}`,
    Damage: end.damage > 0 && end.damage,
    "Best combo": own && own.bestCombo > 1 && `${own.bestCombo} hits`,
    Time: minutes(end.durationMs / 1000),
    "This tab’s final hash": own?.hash?.toString(16).padStart(16, "0"),
  };
  const rows = Object.entries(figures).flatMap(([name, value]) => (value ? [textElement("dt", name), textElement("dd", String(value))] : []));
  element("figures", HTMLElement).replaceChildren(...rows);
  element("verdict", HTMLElement).textContent = VERDICTS[verdict] ?? "Called off";
  element("bout", HTMLElement).replaceChildren(...(bout ? titleOf(bout) : []));
  element("proof", HTMLElement).textContent = PROOFS[end.proof] ?? "";
  Object.assign(element("again", HTMLAnchorElement), { href: replayLink(bout?.match ?? ""), hidden: !end.replayUrl });
  element("close", HTMLElement).onclick = hideCard;
  element("card", HTMLElement).hidden = false;
}
