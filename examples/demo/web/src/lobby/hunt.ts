import { dropHint } from "../controls.js";
import { toast, toastFailure } from "../dialogs.js";
import { element } from "../dom.js";
import { FightStartReq } from "../gen/fight_evenstep.js";
import { apart } from "../geometry.js";
import type { Actor } from "../town/actor.js";
import type { Town } from "../town/town.js";
import { hideCard } from "./card.js";
import type { Challenges } from "./challenge.js";
import type { Theatre } from "./theatre.js";

/** In cells. It is well within the server's reach, as both may be moving. */
const NEAR = 3.5;
const CHASE_MS = 250;

/** Walks up to whoever is picked and starts the fight, or watches the one that they are in. Returns the function that picks. */
export function offerFights(town: Town, theatre: Theatre, challenges: Challenges): (actor: Actor) => void {
  const { world, actors } = town;
  const start = async ({ entity }: Actor) => {
    await theatre.module.ready();
    const answer = await world.seat?.call(FightStartReq, { target: BigInt(entity.id) });
    if (answer?.challenge) challenges.sent(answer, entity.state.name);
  };
  const chase = () => {
    const { quarry } = town;
    if (!quarry || !world.self) return;
    const goal = quarry.entity.pose();
    town.quarry = undefined;
    if (quarry.entity.busy || actors.get(quarry.entity.id) !== quarry) {
      toast(quarry.entity.busy ? "Someone else got there first. Click them to watch." : "They are gone.");
    } else if (apart(goal, world.self.pose()) <= NEAR) {
      world.stop();
      start(quarry).catch(toastFailure);
    } else if (!town.walkTowards(goal, quarry)) {
      town.quarry = undefined;
      toast("There is no way to them.");
    }
  };
  setInterval(chase, CHASE_MS);

  const pick = (actor: Actor) => {
    hideCard();
    dropHint();
    town.quarry = actor.entity.busy ? undefined : actor;
    if (actor.entity.busy) theatre.watch({ entity: BigInt(actor.entity.id) });
    else chase();
  };
  element("hunt", HTMLElement).addEventListener("click", () => {
    const here = world.self?.pose();
    if (!here) return;
    const far = ({ entity }: Actor) => apart(entity.pose(), here);
    const [nearest] = [...actors.values()].filter(({ shape, entity }) => shape !== "hero" && !entity.busy).sort((a, b) => far(a) - far(b));
    if (nearest) pick(nearest);
    else toast("No monster is in sight. Walk on, or click a player.");
    element("stage", HTMLElement).focus();
  });
  return pick;
}
