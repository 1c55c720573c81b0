import { Codes, type Client } from "@evenstep/client";
import { outfit } from "./art/outfit.js";
import { toast, toastFailure } from "./dialogs.js";
import { element, textElement } from "./dom.js";
import { Shout, ShoutAnnouncement, ShoutListenReq, ShoutSayReq } from "./gen/services_evenstep.js";
import { ChatHistory, ChatLine, ChatSay } from "./gen/town_evenstep.js";
import { atEachLogin, type Guest } from "./guest.js";
import type { Town } from "./town/town.js";

const MAX_SHOWN = 200;
/** The server delays lines over its rate, and kicks whoever keeps that up. */
const MAX_UNSENT = 12;

export type Notice = (text: string) => void;

/** Runs the chat panel, and returns a function that adds a notice to it. */
export function showChat(client: Client, guest: Guest, { world }: Town): Notice {
  const scroller = element("scroller", HTMLElement);
  const log = element("log", HTMLElement);
  // The server answers lines in order, each with its broadcast or a refusal, so the oldest is always the one meant.
  const unsent = element("unsent", HTMLElement);
  const input = element("text", HTMLInputElement);

  const add = (className: string, ...parts: (Node | string)[]) => {
    const following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
    const entry = textElement("p", "", className);
    entry.append(...parts);
    log.append(entry);
    if (log.childElementCount > MAX_SHOWN) log.firstElementChild?.remove();
    if (following) scroller.scrollTop = scroller.scrollHeight;
  };
  const addLine = ({ name, look, text }: ChatLine | Shout, className = "line") => {
    const who = textElement("bdi", name, "who");
    who.style.color = outfit(look).ink;
    add(className, who, textElement("bdi", text, "text"));
  };
  const notice: Notice = (text) => add("notice", text);

  client.on(ChatHistory, ({ lines }) => {
    const inDoubt = unsent.childElementCount > 0;
    log.replaceChildren(...log.querySelectorAll(".shout"));
    unsent.replaceChildren();
    for (const line of lines) addLine(line);
    notice("Welcome. Open this page in another tab, or cut your connection and keep chatting.");
    if (inDoubt) notice("That outage could not be healed. Lines of yours that are not above did not arrive.");
  });
  client.on(ChatLine, (line) => {
    if (Number(line.entity) === world.self?.id) unsent.firstElementChild?.remove();
    addLine(line);
  });
  client.on("refused", (error, id) => {
    if (id !== ChatSay.id) return;
    unsent.firstElementChild?.remove();
    notice(error.key === "demo.blank" ? "That line had nothing to show." : `That line was refused (${error.key}).`);
  });

  atEachLogin(client, () => {
    for (const shout of log.querySelectorAll(".shout")) shout.remove(); // the newest come again
    return client.call(ShoutListenReq, {});
  });
  client.on(Shout, (shout) => addLine(shout, "line shout"));
  client.on(ShoutAnnouncement, ({ text }) => {
    notice(`Announcement: ${text}`);
    toast(text);
  });
  client.on("left", ({ kind }, { code }) => {
    if (kind === "town" && code === Codes.room_lost) toast("The town’s server is gone. Taking you to another.");
    if (kind === "town" && code === Codes.moved) toast("The town is moving to another server.");
  });

  element("say", HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    const text = input.value.trim();
    if (!text) {
      input.blur();
    } else if (element("shouting", HTMLInputElement).checked) {
      input.value = "";
      client.call(ShoutSayReq, { name: world.self?.state.name ?? "", text }).catch((error: unknown) => {
        input.value ||= text;
        toastFailure(error);
      });
    } else if (!guest.seat || unsent.childElementCount >= MAX_UNSENT) {
      notice(guest.seat ? "Wait for your other lines to arrive." : "You are not in the town yet.");
    } else {
      guest.seat.send(ChatSay, { text });
      unsent.append(textElement("p", text));
      input.value = "";
      scroller.scrollTop = scroller.scrollHeight;
    }
  });
  return notice;
}
