import assert from "node:assert/strict";
import { test } from "node:test";
import { ErrorSchema } from "../src/gen/error_pb.js";
import { RoomJoinReq, RoomJoined, RoomLeaveReq, RoomLeft, RoomListReq } from "../src/gen/room_evenstep.js";
import * as pb from "../src/gen/room_pb.js";
import { Board, Echo, Say, Script, encode, reason } from "./rig/scripted.js";

const seatOf = (number: number) => ({ number: BigInt(number), roomId: `room ${number}`, kind: "table" });

function update(changed: number[], init: { label?: string; members?: number; locked?: boolean }): Uint8Array {
  return Uint8Array.of(changed.length, ...changed, ...encode(pb.RoomInfoSchema, init));
}

async function seated() {
  const script = await new Script().connect({ seats: [seatOf(1), seatOf(2)] });
  const [seat] = script.client.seats;
  assert.ok(seat);
  return { script, seat, client: script.client, link: script.link };
}

test("join returns the seat that was announced, with its first view in place", async () => {
  const { client, link, log } = await new Script().connect();
  const joining = client.join({ kind: "table", args: Say.args("north") });
  const request = await link.read(RoomJoinReq.id, pb.RoomJoinReqSchema);
  assert.deepEqual([request.kind, request.args?.id, request.args?.body], ["table", Say.id, Say.encode("north")]);
  link.push(RoomJoined.id, RoomJoined.encode({ seat: seatOf(7) }));
  link.push(Board.id, update([], { label: "first" }), { seat: 7 });
  link.push(RoomJoinReq.id + 1, encode(pb.RoomJoinRspSchema, { seat: seatOf(7) }), { call: 1 });
  const seat = await joining;
  assert.deepEqual([seat.roomId, seat.view(Board)?.label, ...log], ["room 7", "first", "joined 7"]);
  assert.equal(client.seats[0], seat);
  seat.send(Say, "hello");
  assert.equal((await link.take())[0]?.seat, 7);
});

test("a view replaces and clears fields per seat, and leaves earlier values alone", async () => {
  const { client, link } = await seated();
  const views: [number, pb.RoomInfo][] = [];
  client.on(Board, (view, seat) => views.push([seat.number, view]));
  link.push(Board.id, update([], { label: "a", members: 1, locked: true }), { seat: 1 });
  link.push(Board.id, update([], { label: "other" }), { seat: 2 });
  link.push(Board.id, update([4, 6], { members: 2 }), { seat: 1 });
  link.push(Board.id, update([], { members: 3 }), { seat: 1 });
  assert.deepEqual(
    views.map(([seat, view]) => `${seat} ${view.label} ${view.members} ${view.locked}`),
    ["1 a 1 true", "2 other 0 false", "1 a 2 false", "1  3 false"],
  );
  assert.equal(client.seats[0]?.view(Board), views[3]?.[1]);
});

test("after a bad update a view is absent until it comes whole", async () => {
  const { script, seat, link } = await seated();
  link.push(Board.id, update([], { label: "a" }), { seat: 1 });
  link.push(Board.id, Uint8Array.of(5), { seat: 1 });
  link.push(Board.id, update([4], { members: 2 }), { seat: 1 });
  assert.deepEqual([seat.view(Board), script.errors.length], [undefined, 2]);
  link.push(Board.id, update([], { label: "b" }), { seat: 1 });
  assert.equal(seat.view(Board)?.label, "b");
});

test("a seat that has ended neither sends nor receives", async () => {
  const { script, seat, client, link } = await seated();
  const heard: string[] = [];
  client.on(Say, (text) => heard.push(text));
  const leaving = seat.leave();
  link.push(RoomLeft.id, RoomLeft.encode({ seat: 1n, reason: reason("kicked") }));
  link.push(RoomLeaveReq.id + 1, encode(ErrorSchema, reason("no_seat")), { call: 1, error: true });
  link.push(Say.id, Say.encode("late"), { seat: 1 });
  await leaving;
  assert.throws(() => seat.send(Say, "a"), { key: "evenstep.no_seat" });
  await assert.rejects(seat.call(Echo, "a"), { key: "evenstep.no_seat" });
  assert.deepEqual([...heard, ...script.log], ["left 1 evenstep.kicked"]);
});

test("a resume keeps views; a resync drops them and adopts the server's seats", async () => {
  const { script, seat, client, link } = await seated();
  link.push(Board.id, update([], { label: "a" }), { seat: 1 });
  (await script.cut()).resumed();
  assert.equal(seat.view(Board)?.label, "a");
  (await script.cut()).resumed({ epoch: 1n, seats: [seatOf(1), seatOf(3)] });
  assert.equal(seat.view(Board), undefined);
  assert.equal(client.seats[0], seat);
  assert.deepEqual(script.log.slice(3), ["connected", "resync", "left 2 evenstep.expired", "joined 3"]);
});

test("the end of the session ends every seat with its reason", async () => {
  const { script, client, link } = await seated();
  link.refuse("replaced", true);
  assert.deepEqual(script.log, ["left 1 evenstep.replaced", "left 2 evenstep.replaced", "closed evenstep.replaced"]);
  assert.deepEqual(client.seats, []);
});

test("a seat that ends before it was announced is never mentioned", async () => {
  const script = new Script();
  script.client.on("state", (state) => state === "connected" && script.client.close());
  void script.client.connect();
  await script.link.hello();
  script.link.loggedIn({ seats: [seatOf(1)] });
  assert.deepEqual(script.log, ["connecting", "connected", "closed evenstep.logged_out"]);
});

test("listRooms follows pages", async () => {
  const { client, link } = await new Script().connect();
  const listing = client.listRooms("table");
  for (const [call, after, next] of [[1, 0n, 40n] as const, [2, 40n, 0n] as const]) {
    assert.equal((await link.read(RoomListReq.id, pb.RoomListReqSchema)).after, after);
    link.push(RoomListReq.id + 1, encode(pb.RoomListRspSchema, { rooms: [{ id: `${call}` }], next }), { call });
  }
  assert.equal((await listing).map((room) => room.id).join(), "1,2");
});

test("listRooms stops after ten pages, before the server's rate limit", async () => {
  const { client, link } = await new Script().connect();
  const listing = client.listRooms("table");
  for (let call = 1; call <= 10; call++) {
    await link.read(RoomListReq.id, pb.RoomListReqSchema);
    link.push(RoomListReq.id + 1, encode(pb.RoomListRspSchema, { rooms: [{ id: `${call}` }], next: BigInt(call) }), { call });
  }
  assert.equal((await listing).length, 10);
});
