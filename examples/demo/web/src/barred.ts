import { Codes, type Client, type EvenstepError } from "@evenstep/client";
import { toast } from "./dialogs.js";
import { element, write } from "./dom.js";

/** Says why an operator keeps the visitor out, for as long as that lasts. */
export function showBarring(client: Client): void {
  const panel = element("barred", HTMLElement);
  const show = (what: string, { args }: EvenstepError, next: string) => {
    write(element("barring", HTMLElement), what);
    write(element("grounds", HTMLElement), args.reason ?? "");
    write(element("outlook", HTMLElement), next);
    panel.hidden = false;
  };
  client.on("retry", (reason) => {
    if (reason.code === Codes.maintenance) show("Closed for maintenance", reason, "You will be let in when it is over.");
  });
  client.on("state", (state, reason) => {
    if (state === "connected") {
      panel.hidden = true;
    } else if (reason?.code === Codes.banned) {
      const { until } = reason.args;
      show("You are banned", reason, until ? `Reload the page after ${new Date(until).toLocaleString()}.` : "The ban has no end.");
    } else if (reason?.code === Codes.kicked) {
      toast(reason.args.reason ? `You were kicked: ${reason.args.reason}` : "You were kicked.");
    }
  });
}
