// The views that are tables.

import { ban, downloadReplay, kick, unban } from "./actions.js";
import type { Action, Ban, Battle, Room, Session, Signal } from "./api.js";
import { button, h, link, tag, text, type Child } from "./dom.js";
import { bytes, clock, count, millis, percent, short, span } from "./format.js";
import { list } from "./list.js";
import type { Column } from "./table.js";
import type { View } from "./view.js";

const NONE = "–";

const userLink = (user: string) => link(text(user), "sessions", { search: user });
const replayButton = (kind: string, match: string) => button("Replay", () => downloadReplay(kind, match));

function some(items: Child[], most: number): Child[] {
  return [...items.slice(0, most), items.length > most && h("span", { className: "quiet" }, `and ${items.length - most} more`)];
}

function stateOf(s: Session): HTMLElement {
  if (s.away) return tag("away");
  return s.weak ? tag("weak", "warn") : tag(s.lane ? "lane" : "stream", "good");
}

const sessionColumns: Column<Session>[] = [
  { title: "User", cell: (s) => [text(s.user), s.name !== "" && s.name !== s.user && h("span", { className: "quiet" }, text(s.name))] },
  { title: "Link", cell: stateOf },
  { title: "Round trip", className: "number", cell: (s) => (s.rtt_seconds > 0 ? millis(s.rtt_seconds * 1000) : NONE) },
  { title: "Loss", className: "number", cell: (s) => (s.lane ? percent(Math.round(s.loss_ratio * 1000) / 1000) : NONE) },
  { title: "Backlog", className: "number", cell: (s) => bytes(s.backlog_bytes) },
  { title: "Age", className: "number", cell: (s) => span(s.age_seconds) },
  { title: "Address", cell: (s) => s.address },
  { title: "Node", cell: (s) => text(s.node_name) },
  { title: "Rooms", className: "several", cell: (s) => some(s.rooms.map((room) => link(text(room), "rooms", { search: room })), 2) },
  { title: "Actions", className: "actions", cell: (s) => [button("Kick", () => kick(s.user)), button("Ban", () => ban(s.user))] },
];

export function sessions(params: URLSearchParams): View {
  const room = params.get("room");
  return list(params, {
    name: "sessions",
    title: "Sessions",
    about: room ? h("span", {}, "The members of ", text(room), ". ", link("Show all", "sessions", {})) : "Everyone who is logged in, by user id.",
    search: "User, name or address",
    empty: room ? "Nobody is in this room." : "Nobody is logged in.",
    columns: sessionColumns,
    key: (s) => s.user,
  });
}

export function links(params: URLSearchParams): View {
  return list(params, {
    name: "links",
    title: "Worst links",
    about: "Among the players who are present, the worst first. Loss is known only on a datagram lane.",
    choice: {
      name: "by",
      values: [
        ["rtt", "By round trip"],
        ["loss", "By loss"],
        ["backlog", "By backlog"],
      ],
    },
    empty: "No link has measured any.",
    columns: sessionColumns,
    key: (s) => s.user,
  });
}

export function rooms(params: URLSearchParams): View {
  return list<Room>(params, {
    name: "rooms",
    title: "Rooms",
    about: "Every open room, worlds and battles included.",
    search: "Id, kind or label",
    empty: "No room is open.",
    key: (r) => r.id,
    columns: [
      { title: "Room", cell: (r) => [text(r.id), r.number > 1 && tag(`copy ${r.number}`)] },
      { title: "Kind", cell: (r) => text(r.kind) },
      { title: "Label", cell: (r) => text(r.label) },
      { title: "Members", className: "number", cell: (r) => link(count(r.members), "sessions", { room: r.id }) },
      { title: "Capacity", className: "number", cell: (r) => count(r.capacity) },
      {
        title: "State",
        cell: (r) => [r.members >= r.capacity && tag("full", "warn"), r.private && tag("private"), r.locked && tag("locked"), r.closing && tag("closing", "warn")],
      },
      { title: "Node", cell: (r) => text(r.node_name) },
      { title: "Actions", className: "actions", cell: (r) => r.world && link("Map", "map", { room: r.id }) },
    ],
  });
}

export function battles(params: URLSearchParams): View {
  const tones = { "": "good", finished: "quiet", failed: "bad", disputed: "bad" } as const;
  return list<Battle>(params, {
    name: "battles",
    title: "Battles",
    about: "The matches that are running, and the last 256 that ended on each node; the newest first.",
    search: "Id, kind, ending or player",
    choice: {
      name: "only",
      values: [
        ["", "Running and ended"],
        ["running", "Running"],
      ],
    },
    empty: "There are no such matches.",
    key: (b) => b.id,
    columns: [
      { title: "Started", cell: (b) => clock(b.started) },
      { title: "Match", cell: (b) => text(b.id) },
      { title: "Kind", cell: (b) => [text(b.kind), h("span", { className: "quiet" }, "v", text(b.version)), b.peers && tag("peers")] },
      {
        title: "State",
        cell: (b) => [
          tag(b.ending || "running", b.ending in tones ? tones[b.ending as keyof typeof tones] : "warn"),
          b.provisional && tag("awaits its verdict", "warn"),
          b.desynced.length > 0 && link(tag("desync", "bad"), "desyncs", { search: b.id }),
        ],
      },
      { title: "Length", className: "number", cell: (b) => span(b.length_seconds) },
      { title: "Players", className: "several", cell: (b) => some(b.players.map(userLink), 2) },
      { title: "Node", cell: (b) => text(b.node_name) },
      { title: "Actions", className: "actions", cell: (b) => b.recorded && b.ending !== "" && replayButton(b.kind, b.id) },
    ],
  });
}

function detailOf(s: Signal): Child {
  if (s.detail) return h("pre", {}, s.detail);
  return s.distance_cells > 0 ? `up to ${short(s.distance_cells)} cells off` : NONE;
}

const signalColumns: Column<Signal>[] = [
  { title: "Last", cell: (s) => h("span", { title: `First at ${clock(s.first)}` }, clock(s.last)) },
  { title: "User", cell: (s) => (s.user ? userLink(s.user) : NONE) },
  { title: "Signal", cell: (s) => tag(s.reason, "warn") },
  { title: "Times", className: "number", cell: (s) => count(s.count) },
  { title: "Where", cell: (s) => (s.world ? link(text(s.room), "map", { room: s.room, user: s.user }) : link(text(s.room), "battles", { search: s.room })) },
  { title: "Detail", className: "wide", cell: detailOf },
  {
    title: "Actions",
    className: "actions",
    cell: (s) => [
      s.recorded && replayButton(s.kind, s.room),
      s.world && link("Battles", "battles", { search: s.user }),
      s.user !== "" && button("Ban", () => ban(s.user)),
    ],
  },
];

const signals = { search: "User, room or signal", columns: signalColumns, key: (s: Signal) => JSON.stringify([s.first, s.room, s.user, s.reason]) };

export function cheats(params: URLSearchParams): View {
  return list(params, {
    ...signals,
    name: "cheats",
    title: "Cheat signals",
    about: "Foul play in battles, and claims that a world refused: the last 256 of each on each node. Bad links cause refusals too, so judge those by how many.",
    empty: "There has been no signal since the nodes started.",
  });
}

export function desyncs(params: URLSearchParams): View {
  return list(params, {
    ...signals,
    name: "desyncs",
    title: "Desyncs",
    about: "Players whose state or result is not the true one: the last 256 on each node. One player again and again suggests cheating; many, a fault in the simulation.",
    empty: "There has been no desync since the nodes started.",
  });
}

export function bans(params: URLSearchParams): View {
  return list<Ban>(params, {
    name: "bans",
    title: "Bans",
    about: "Those in force, the newest first.",
    search: "User or reason",
    tools: [button("Ban a user…", () => ban())],
    empty: "Nobody is banned.",
    key: (b) => b.user,
    columns: [
      { title: "User", cell: (b) => text(b.user) },
      { title: "Since", cell: (b) => clock(b.since) },
      { title: "Until", cell: (b) => (b.until ? clock(b.until) : "for good") },
      { title: "Reason", className: "wide", cell: (b) => text(b.reason) },
      { title: "Actions", className: "actions", cell: (b) => button("Lift", () => unban(b.user)) },
    ],
  });
}

export function actions(params: URLSearchParams): View {
  return list<Action>(params, {
    name: "actions",
    title: "Actions",
    about: "The last 256 that each live node was asked for. The servers' logs have them all.",
    search: "Action, order or address",
    empty: "Nobody has acted since the nodes started.",
    key: (a) => a.time + a.node_name,
    columns: [
      { title: "Time", cell: (a) => clock(a.time) },
      { title: "Action", cell: (a) => [a.action, a.error !== "" && tag("failed", "bad")] },
      { title: "Order", className: "wide", cell: (a) => [h("pre", {}, a.order), a.error !== "" && h("p", { className: "error" }, a.error)] },
      { title: "Address", cell: (a) => a.address },
      { title: "Node", cell: (a) => text(a.node_name) },
    ],
  });
}
