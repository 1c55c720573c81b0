import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import type { Download } from "../bulk/download.js";
import type { Client } from "../client.js";
import { Codes, EvenstepError, failure } from "../errors.js";
import { BattleFetchReq, BattleModule } from "../gen/battle_evenstep.js";
import type { Seat } from "../seat.js";

const MAX_MODULE = 64 << 20;
/** How soon a download that broke off is asked for again. */
const ASK_EVERY_MS = 5000;

interface Wish {
  readonly sum: string;
  readonly grant: (module: Uint8Array) => void;
  readonly deny: (error: unknown) => void;
}

/** A client has one handler for a type of transfer, however many listeners it has. */
const wishes = new WeakMap<Client, Set<Wish>>();

/** Gets a match's module through the session, and checks it against its SHA-256. */
export async function download(client: Client, seat: Seat, sum: string): Promise<Uint8Array> {
  const all = wishes.get(client) ?? new Set();
  wishes.set(client, all);
  client.onBulk(BattleModule, (message, body) => receive([...all].filter((wish) => wish.sum === bytesToHex(message.sha256)), body));
  let stop: () => void = () => undefined;
  try {
    return await new Promise<Uint8Array>((grant, deny) => {
      const wish: Wish = { sum, grant, deny };
      let stopTimer: () => void;
      const ask = () => {
        stopTimer = client.clock.after(ASK_EVERY_MS, ask);
        seat.call(BattleFetchReq, {}, { quiet: true }).catch((error: unknown) => {
          if (error instanceof EvenstepError && (error.code === Codes.wrong_build || error.code === Codes.no_seat)) deny(error);
        });
      };
      const stopListening = client.on("left", (from, reason) => from === seat && deny(reason));
      stop = () => {
        all.delete(wish);
        stopTimer();
        stopListening();
      };
      all.add(wish);
      ask();
    });
  } finally {
    stop();
  }
}

async function receive(waiting: Wish[], body: Download): Promise<void> {
  if (waiting.length === 0) throw failure("transfer_cancelled");
  const refuse = (cause: string) => {
    for (const { deny } of waiting) deny(failure("wrong_build", { cause }));
    return failure("transfer_cancelled");
  };
  if (body.size === 0 || body.size > MAX_MODULE) throw refuse(`the module's size is not from 1 to ${MAX_MODULE} bytes`);
  const module = new Uint8Array(body.size);
  for await (const piece of body) module.set(piece, body.offset - piece.length);
  if (bytesToHex(sha256(module)) !== waiting[0]?.sum) throw refuse("the module that came has another SHA-256");
  for (const { grant } of waiting) grant(module);
}
