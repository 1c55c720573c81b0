import type { Client } from "@evenstep/client";
import { element, textElement } from "../dom.js";
import { FightListReq, type Bout, type FightListRsp } from "../gen/fight_evenstep.js";
import type { Town } from "../town/town.js";
import { replayLink, titleOf } from "./card.js";
import type { Theatre } from "./theatre.js";

const REFRESH_MS = 2000;
const ROWS = 3;

/** Lists live fights and recent replays. */
export function showBoard(client: Client, { world }: Town, theatre: Theatre): void {
  const list = (id: string, bouts: Bout[], row: (match: string) => HTMLElement) => {
    const parent = element(id, HTMLElement);
    const shown = bouts.slice(0, ROWS);
    const matches = shown.map(({ match }) => match).join();
    // Rows stay while they can, so that a click or the focus is not lost.
    if (parent.dataset.matches === matches) return;
    parent.dataset.matches = matches;
    parent.replaceChildren(...shown.map((bout) => {
      const made = row(bout.match);
      made.append(...titleOf(bout));
      return made;
    }));
  };
  const show = ({ live, replays }: FightListRsp) => {
    const recorded = replays.flatMap(({ bout }) => bout ?? []);
    for (const bout of recorded) theatre.learn(bout);
    list("live", live, (match) => Object.assign(textElement("button", ""), { onclick: () => theatre.watch({ match }) }));
    list("replays", recorded, (match) => Object.assign(textElement("a", ""), { href: replayLink(match) }));
    element("board", HTMLElement).hidden = live.length + recorded.length === 0;
  };
  const refresh = () => {
    // After a failure the last lists stay.
    if (client.state === "connected" && !world.self?.busy) world.seat?.call(FightListReq, {}).then(show, () => undefined);
  };
  world.on("world", refresh);
  setInterval(refresh, REFRESH_MS);
}
