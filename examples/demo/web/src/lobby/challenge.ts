import type { Client } from "@evenstep/client";
import { toast, toastFailure } from "../dialogs.js";
import { element, textElement } from "../dom.js";
import { Answer, FightAnswered, FightAnswerReq, FightChallenged } from "../gen/fight_evenstep.js";
import { QuickOver, Wait } from "../gen/services_evenstep.js";
import type { Town } from "../town/town.js";
import type { FightModule } from "./module.js";

interface Terms {
  challenge: bigint;
  timeoutMs: number;
}

const ENDINGS: Partial<Record<Answer, string>> = {
  [Answer.DECLINED]: "The challenge was declined.",
  [Answer.EXPIRED]: "The challenge got no answer.",
  [Answer.WITHDRAWN]: "The challenge was withdrawn.",
};

/** The prompt of the one challenge that the player is in. */
export class Challenges {
  private readonly panel = element("prompt", HTMLElement);
  private open: bigint | undefined;
  /** A bot can answer before the call that challenged it has returned. */
  private answered: bigint | undefined;
  private timer: ReturnType<typeof setInterval> | undefined;

  constructor(client: Client, { world }: Town, module: FightModule) {
    client.on(FightChallenged, (terms) => {
      // The town does not know of a quick match.
      if (document.body.dataset.scene === "fight") world.seat?.call(FightAnswerReq, { challenge: terms.challenge }).catch(() => undefined);
      else this.ask(terms, true, textElement("bdi", terms.from?.name ?? ""), " challenges you to a duel!");
    });
    client.on(FightAnswered, ({ challenge, answer }) => {
      this.answered = challenge;
      if (challenge !== this.open) return;
      this.dismiss();
      const text = ENDINGS[answer];
      if (text) toast(text);
    });
    const answer = async (accept: boolean) => {
      const challenge = this.open;
      this.dismiss();
      if (accept) await module.ready();
      if (challenge) await world.seat?.call(FightAnswerReq, { challenge, accept });
    };
    client.on(QuickOver, ({ wait }) => wait === Wait.MATCHED && void answer(false).catch(() => undefined));
    element("yes", HTMLElement).addEventListener("click", () => void answer(true).catch(toastFailure));
    element("no", HTMLElement).addEventListener("click", () => void answer(false).catch(toastFailure));
  }

  sent(terms: Terms, to: string): void {
    if (terms.challenge !== this.answered) this.ask(terms, false, "Waiting for ", textElement("bdi", to), " to accept");
  }

  private ask({ challenge, timeoutMs }: Terms, incoming: boolean, ...question: (Node | string)[]): void {
    this.dismiss();
    this.open = challenge;
    element("question", HTMLElement).replaceChildren(...question);
    element("yes", HTMLElement).hidden = !incoming;
    element("no", HTMLElement).textContent = incoming ? "Decline" : "Withdraw";
    const [bar, endMs] = [element("patience", HTMLProgressElement), performance.now() + timeoutMs];
    bar.value = 1;
    this.timer = setInterval(() => {
      bar.value = Math.max(0, endMs - performance.now()) / Math.max(timeoutMs, 1);
      // After a restart of the server no answer would come.
      if (performance.now() > endMs + 2000) this.dismiss();
    }, 100);
    this.panel.hidden = false;
  }

  private dismiss(): void {
    clearInterval(this.timer);
    this.open = undefined;
    this.panel.hidden = true;
  }
}
