import type { Client, State } from "@evenstep/client";
import type { Notice } from "./chat.js";
import type { Connection } from "./connection.js";
import { element } from "./dom.js";

const CUT_MS = 6000;

const LABELS: Record<State, string> = {
  idle: "Connecting",
  connecting: "Connecting",
  connected: "Connected",
  resuming: "Reconnecting",
  closed: "Disconnected",
};

/** Shows the ping and the state, and runs the buttons that spoil and cut the connection. */
export function showStatus(client: Client, connection: Connection, notice: Notice): void {
  const status = element("status", HTMLElement);
  const label = element("state", HTMLElement);
  const ping = element("ping", HTMLElement);
  const button = element("cut", HTMLButtonElement);
  let restoreAt = 0;
  let lostAt: number | undefined;

  const refresh = () => {
    const connected = client.state === "connected";
    const secondsLeft = Math.ceil((restoreAt - performance.now()) / 1000);
    ping.textContent = connected ? `ping ${client.rttMs < 1 ? "<1" : Math.round(client.rttMs)} ms` : "";
    button.disabled = !connected;
    button.textContent = secondsLeft > 0 ? `Back in ${secondsLeft} s` : "Cut my connection";
  };
  setInterval(refresh, 250);

  client.on("state", (state) => {
    status.dataset.state = state;
    label.textContent = LABELS[state];
    refresh();
    if (state === "resuming") {
      lostAt = performance.now();
      notice("Connection lost. Keep typing: your lines will wait.");
    } else if (state === "connected") {
      // A resync is announced right after the state, so judge once it has had its turn.
      queueMicrotask(() => {
        if (lostAt !== undefined) notice(`Resumed after ${((performance.now() - lostAt) / 1000).toFixed(1)} s, with nothing lost.`);
        lostAt = undefined;
      });
    } else {
      lostAt = undefined;
    }
  });
  client.on("resync", () => (lostAt = undefined));

  const spoil = element("spoil", HTMLButtonElement);
  spoil.addEventListener("click", ({ detail: byPointer }) => {
    connection.bad = !connection.bad;
    spoil.setAttribute("aria-checked", String(connection.bad));
    if (byPointer) element("stage", HTMLElement).focus();
  });

  button.addEventListener("click", () => {
    restoreAt = performance.now() + CUT_MS;
    connection.cut();
    setTimeout(() => {
      connection.restore();
      client.wake();
    }, CUT_MS);
  });
}
