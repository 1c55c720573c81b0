import type { Client } from "@evenstep/client";
import { dropHint } from "../controls.js";
import { toast, toastFailure } from "../dialogs.js";
import { element, write } from "../dom.js";
import { QuickCancelReq, QuickEnterReq, QuickOver, Wait } from "../gen/services_evenstep.js";
import { Role } from "../gen/town_evenstep.js";
import type { Town } from "../town/town.js";
import { hideCard } from "./card.js";
import type { FightModule } from "./module.js";

/** How long after the server's own timeout the page gives up on hearing of it. */
const GRACE_MS = 5000;
const TIMED_OUT = "No match could be started in time. Try again in a moment.";

const ENDINGS: Partial<Record<Wait, string>> = {
  [Wait.TIMED_OUT]: TIMED_OUT,
  [Wait.FAILED]: "The wait for a match was cut short. Try again.",
};

/** Runs the quick-match button and its waiting panel. The match itself comes as any other. */
export function offerQuickMatch(client: Client, { world }: Town, module: FightModule): void {
  const [button, panel] = [element("quick", HTMLButtonElement), element("queue", HTMLElement)];
  let timer: ReturnType<typeof setInterval> | undefined;

  const dismiss = (why?: string) => {
    if (why && !panel.hidden) toast(why);
    clearInterval(timer);
    [button.disabled, panel.hidden] = [false, true];
  };
  const cancel = (why?: string) => {
    if (panel.hidden) return;
    dismiss(why);
    client.call(QuickCancelReq, {}).catch(() => undefined); // a ticket ends with its session anyway
  };
  const enter = async () => {
    button.disabled = true;
    await module.ready();
    const beganMs = performance.now();
    let terms = { fillMs: 0, timeoutMs: Infinity };
    const refresh = () => {
      const waitedMs = performance.now() - beganMs;
      const leftMs = terms.fillMs - waitedMs;
      write(element("waited", HTMLElement), `Looking for a rival: ${Math.floor(waitedMs / 1000)} s`);
      write(element("filling", HTMLElement), leftMs > 0 ? `An ogre steps in after ${Math.ceil(leftMs / 1000)} s more.` : "Waiting for the server.");
      if (waitedMs > terms.timeoutMs + GRACE_MS) cancel(TIMED_OUT);
    };
    // Before the call, since the end of the wait can overtake its answer.
    refresh();
    panel.hidden = false;
    timer = setInterval(refresh, 100);
    terms = await client.call(QuickEnterReq, { name: world.self?.state.name ?? "", role: Role.PERSON });
  };

  button.addEventListener("click", () => {
    hideCard();
    dropHint();
    element("stage", HTMLElement).focus();
    enter().catch((error: unknown) => {
      dismiss();
      toastFailure(error);
    });
  });
  element("unqueue", HTMLElement).addEventListener("click", () => cancel());
  client.on(QuickOver, ({ wait }) => wait !== Wait.CANCELLED && dismiss(ENDINGS[wait]));
  client.on("resync", () => cancel(ENDINGS[Wait.FAILED]));
  // Or else a match would take the player out of a fight in the town.
  client.on("joined", ({ kind }) => kind === "fight" && cancel());
}
