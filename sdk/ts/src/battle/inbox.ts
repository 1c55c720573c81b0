import type { Client } from "../client.js";
import { BattleFeed, BattleStart, BattleTicks } from "../gen/battle_evenstep.js";
import type { Seat } from "../seat.js";
import type { RunningMatch } from "./match.js";

/** How many packets may wait. Each repeats those before it. */
const MAX_PACKETS = 16;

/** Keeps a seat's messages while its match loads. The server bounds the reliable ones, as it waits for acknowledgements. */
export class Inbox {
  private readonly reliable: Uint8Array[] = [];
  private readonly packets: Uint8Array[] = [];
  private readonly cancels: (() => void)[];
  private left: unknown;
  private match: Receiver | undefined;

  constructor(client: Client, seat: Seat) {
    const into = (list: Uint8Array[]) => (message: { data: Uint8Array }, from: Seat | undefined) => {
      if (from !== seat) return;
      if (this.match) this.match.receive(message.data);
      else list.push(new Uint8Array(message.data));
      if (this.packets.length > MAX_PACKETS) this.packets.shift();
    };
    this.cancels = [
      client.on(BattleStart, into(this.reliable)),
      client.on(BattleFeed, into(this.reliable)),
      client.on(BattleTicks, into(this.packets)),
      client.on("left", (from, reason) => {
        if (from !== seat) return;
        this.close();
        this.left = reason;
        this.match?.end(reason);
      }),
    ];
  }

  forward(match: Receiver): void {
    this.match = match;
    for (const message of [...this.reliable.splice(0), ...this.packets.splice(0)]) match.receive(message);
    if (this.left !== undefined) match.end(this.left);
  }

  close(): void {
    for (const cancel of this.cancels) cancel();
  }
}

type Receiver = Pick<RunningMatch<unknown, unknown, unknown>, "receive" | "end">;
