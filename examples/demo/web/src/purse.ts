import { EvenstepError, type Client } from "@evenstep/client";
import { toast, toastFailure } from "./dialogs.js";
import { element, textElement } from "./dom.js";
import { Gift, GiftSendReq, GiftTakeReq, ShopBuyReq, ShopLookReq, ShopWallet } from "./gen/services_evenstep.js";
import { apart } from "./geometry.js";
import { atEachLogin } from "./guest.js";
import type { Town } from "./town/town.js";

const RETRY_MS = 1000;
const TRIES = 10;

/** Sends one order under one key until the server has said yes or no. It cannot count twice. */
async function order<Answer>(send: (key: string) => Promise<Answer>): Promise<Answer> {
  const key = crypto.getRandomValues(new BigUint64Array(2)).join("-");
  for (let tries = 1; ; tries++) {
    try {
      return await send(key);
    } catch (error) {
      if (!(error instanceof EvenstepError && error.type === "system") || tries === TRIES) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** Shows the wallet, and lets the player buy roses, give them and take those that come by mail. */
export function showPurse(client: Client, { world, actors }: Town): void {
  let revision = 0;
  const show = ({ wallet }: { wallet?: ShopWallet | undefined }) => {
    if (!wallet || wallet.revision < revision) return;
    revision = wallet.revision;
    element("gold", HTMLElement).textContent = String(wallet.gold);
    element("roses", HTMLElement).textContent = String(wallet.roses);
  };
  /** By id, since a gift comes again until it is taken. */
  const gifts = new Map<string, string>();
  const taken = new Set<string>();
  const showGift = () => {
    const [from] = gifts.values();
    element("gift", HTMLElement).hidden = from === undefined;
    element("giver", HTMLElement).replaceChildren(textElement("bdi", from ?? ""), " has sent you a rose.");
  };

  let user: string | undefined;
  atEachLogin(client, async () => {
    if (user !== client.userId) [user, revision] = [client.userId, 0];
    const shop = await client.call(ShopLookReq, {});
    element("buy", HTMLElement).title = `For ${shop.rosePrice} gold`;
    show(shop);
  });
  client.on(ShopWallet, (wallet) => show({ wallet }));
  client.on(Gift, ({ id, from }) => {
    if (!taken.has(id)) gifts.set(id, from);
    showGift();
  });

  const onClick = (id: string, act: () => Promise<void>) =>
    element(id, HTMLElement).addEventListener("click", ({ detail: byPointer }) => {
      if (byPointer) element("stage", HTMLElement).focus();
      act().catch(toastFailure);
    });
  onClick("buy", async () => show(await order((key) => client.call(ShopBuyReq, { key }))));
  onClick("give", async () => {
    const { self } = world;
    const people = [...actors.values()].map(({ entity }) => entity).filter((entity) => entity !== self && entity.state.user);
    const [nearest] = self ? people.sort((a, b) => apart(a.pose(), self.pose()) - apart(b.pose(), self.pose())) : [];
    if (!self || !nearest) throw new Error("No other person is in sight. Open a second tab.");
    const { user: to, name } = nearest.state;
    show(await order((key) => client.call(GiftSendReq, { key, to, name: self.state.name })));
    toast(`Your rose is on its way to ${name}.`);
  });
  onClick("take", async () => {
    const [id] = gifts.keys();
    if (id === undefined) return;
    show(await client.call(GiftTakeReq, { id }));
    taken.add(id);
    gifts.delete(id);
    showGift();
  });
}
