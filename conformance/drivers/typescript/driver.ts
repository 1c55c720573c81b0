// The conformance suite's driver for the TypeScript client. Its argument is the fight's module.

import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { Client, EvenstepError, type Seat } from "@evenstep/client";
import { listen, type Match } from "@evenstep/client/battle";
import { Simulation } from "@evenstep/client/sim";
import { watchWorld } from "@evenstep/client/world";
import { game, type Arena, type GameEvent, type Input } from "../../../examples/demo/web/src/gen/fight_sim.js";
import { ActorSchema, Board, EchoReq, Flag, News, Note, Parcel, Pose } from "./gen/conformance_evenstep.js";

interface Body {
  key: number;
  n: number;
  text: string;
}

function word(value: unknown): string {
  if (!(value instanceof EvenstepError)) return String(value);
  const args = Object.entries(value.args).map(([name, text]) => `${name}=${text}`);
  return [value.code, value.key, args.sort().join(",")].join("\t");
}

const report = (...values: unknown[]) => console.log(values.map(word).join("\t"));
const fault = (error: unknown) => report("fault", error);
const reporter = (kind: string) => (body: Body, seat?: Seat) => report(kind, seat?.roomId ?? "", body.key, body.n, body.text);

function need<T>(value: T | undefined): T {
  if (value === undefined) throw new Error("an order needs what is not there");
  return value;
}

/** Returns what obeys the later orders. */
function connect(url: string, token: string, version: number): (order: string, a: string[]) => void {
  const storage = { getItem: () => null, setItem: (_: string, credential: string) => report("credential", credential), removeItem: fault };
  const client = new Client({ url, version, storage, ...(token && { token }) });
  let seat: Seat | undefined;
  let match: Match<Arena, Input, GameEvent> | undefined;

  client.on("state", (state, reason) => {
    if (state === "connected") report(state, client.userId);
    if (state === "resuming" || state === "closed") report(state, reason);
  });
  client.on("retry", (reason, delayMs) => report("retry", reason, Math.floor(delayMs)));
  client.on("resync", () => report("resync"));
  client.on("refused", (error, id) => report("refused", id, error));
  client.on("error", fault);
  client.on("left", (left, reason) => report("left", left.roomId, reason));
  client.on("joined", (joined) => {
    seat = joined;
    report("joined", seat.roomId, seat.kind, seat.inviteCode);
  });
  client.on(Note, reporter("note"));
  client.on(Pose, reporter("pose"));
  client.on(Flag, reporter("flag"));
  client.on(News, reporter("news"));
  client.on(Board, reporter("board"));
  client.onBulk(Parcel, async (parcel, body) => {
    const parts = [];
    for await (const part of body) parts.push(part);
    report("download", parcel.text, Buffer.concat(parts));
  });

  const world = watchWorld(client, ActorSchema);
  world.on("world", () => report("world", world.self?.id));
  world.on("enter", (entity) => report("enter", entity.id, entity.state.text));
  world.on("change", (entity) => report("change", entity.id, entity.state.text));
  world.on("leave", (entity) => report("gone", entity.id));
  world.on("displaced", () => report("displaced"));

  const simulation = async () => Simulation.load(await readFile(need(process.argv[2])), game);
  listen(client, { simulation }, (m) => {
    m.play((frame) => {
      if (frame.phase !== "playing" || match === m) return;
      match = m;
      report("playing", m.place);
    }).then((outcome) => report("outcome", outcome.ticks, outcome.hash, m.stats.hash, m.stats.commandsRun), fault);
  });
  client.connect().catch(() => undefined); // the state tells how it went

  return (order, a) => {
    const text = (i: number) => need(a[i]);
    const number = (i: number) => Number(text(i));
    const body = (i: number) => ({ key: number(i), n: number(i + 1), text: text(i + 2) });
    const target = () => (a[0] === "seat" ? need(seat) : client);
    const start = <T>(work: Promise<T>, values: (result: T) => unknown[] = () => []) =>
      void work.then(
        (result) => report(order, "ok", ...values(result)),
        (error: unknown) => report(order, "error", error),
      );
    const room = (taken: Seat) => [taken.roomId];
    const sends: Record<string, () => void> = {
      note: () => target().send(Note, body(2)),
      pose: () => target().send(Pose, body(2)),
      flag: () => target().send(Flag, body(2)),
      news: () => target().send(News, body(2)),
    };
    const orders: Record<string, () => unknown> = {
      close: () => client.close(),
      time: () => report("time", Math.round(client.serverTimeMs() * 1000)),
      send: () => need(sends[text(1)])(),
      call: () => start(target().call(EchoReq, body(1), { timeoutMs: number(4) }), (rsp) => [rsp.key, rsp.n, rsp.text]),
      join: () => start(client.join({ kind: text(0) }), room),
      invite: () => start(client.join({ inviteCode: text(0) }), room),
      create: () => start(client.createRoom({ kind: text(0), private: true }), room),
      list: () => start(client.listRooms(text(0)), (rooms) => rooms.flatMap((r) => [r.id, r.members, r.capacity])),
      leave: () => start(need(seat).leave()),
      view: () => reporter("view")(need(seat?.view(Board)), seat),
      upload: () => start(client.transfer(Parcel, { text: text(0) }, Buffer.from(text(1)))),
      walk: () => {
        if (!world.walkTo({ x: number(0), y: number(1) })) fault("there is no way");
      },
      where: () => {
        const { x, y } = need(world.entity(number(0))).pose();
        report("where", x, y);
      },
      hold: () => need(match).setHeld({ stick: number(0), buttons: 0 }),
      command: () => need(match).command(number(0)),
    };
    need(orders[order])();
  };
}

let obey: ReturnType<typeof connect> | undefined;
for await (const line of createInterface({ input: process.stdin })) {
  const [order = "", ...a] = line.split("\t");
  if (order === "connect") obey = connect(need(a[0]), need(a[1]), Number(a[2]));
  else need(obey)(order, a);
}
process.exit();
