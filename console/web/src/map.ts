import { ban, kick } from "./actions.js";
import { get, type Page, type Room } from "./api.js";
import { button, fill, h, href, link, select, text } from "./dom.js";
import { count } from "./format.js";
import { MapCanvas, sortOf, type Entity, type World } from "./map-canvas.js";
import type { View } from "./view.js";

const LEGEND = { player: "players", busy: "in a battle or travelling", away: "away", other: "other entities" };

export function map(params: URLSearchParams): View {
  let room = params.get("room") ?? "";
  let world: World | undefined;
  let picked: string | undefined; // an entity's id
  let listed = 0;
  const worlds = select("World", []);
  worlds.onchange = () => (location.hash = href("map", { room: worlds.value }));
  const find = h("input", { type: "search", ariaLabel: "Search", placeholder: "Mark a user", value: params.get("user") ?? "" });
  const legend = h("p", { className: "legend" });
  const who = h("span");
  const where = h("span", { className: "quiet" });
  const empty = h("p", { className: "empty" }, "Loading…");
  const canvas = new MapCanvas((entity) => {
    picked = entity?.id;
    describe();
  });
  canvas.marked = (e: Entity) => e.id === picked || (find.value !== "" && !!e.user?.toLowerCase().includes(find.value.toLowerCase()));

  function describe(): void {
    canvas.draw();
    const entities = world?.entities ?? [];
    const marked = entities.filter(canvas.marked);
    const one = marked.find((e) => e.id === picked) ?? (marked.length === 1 ? marked[0] : undefined);
    const user = one?.user;
    if (user) fill(who, link(text(user), "sessions", { search: user }), button("Kick", () => kick(user)), button("Ban", () => ban(user)));
    else fill(who, one ? `Entity ${one.id}` : find.value && `${count(marked.length)} marked`);
    fill(where, one && `at ${one.x.toFixed(1)}, ${one.y.toFixed(1)}`);
    const tally = Object.entries(LEGEND).map(([sort, label]) => h("span", { className: sort }, `${label}: ${count(entities.filter((e) => sortOf(e) === sort).length)}`));
    const left = (world?.total ?? 0) - entities.length;
    fill(legend, ...tally, left > 0 && `${count(left)} more are not drawn.`, world?.terrain.hash === "" && "This world has a navigator, so its terrain is not known.");
  }
  find.oninput = () => {
    picked = undefined;
    describe();
  };

  const tools = h("div", { className: "tools" }, h("h1", {}, "Map"), worlds, find, button("Show all", () => canvas.fit()), who, where);
  const body = h("div", { hidden: true }, canvas.element, legend);
  return {
    element: h("section", {}, tools, empty, body),
    period: 500,
    async refresh() {
      if (!world || Date.now() - listed > 10_000) {
        const page = await get<Page<Room>>("rooms", { only: "worlds", limit: "200" });
        listed = Date.now();
        room ||= page.items[0]?.id ?? "";
        const options = page.items.map((r) => h("option", { value: r.id }, `${r.id} (${r.kind})`));
        fill(worlds, room !== "" && !page.items.some((r) => r.id === room) && h("option", { value: room }, room), ...options);
        worlds.value = room;
        if ((worlds.hidden = !room)) {
          fill(empty, "No world is open.");
          return page.missing;
        }
      }
      try {
        world = await get<World>("world", { room, terrain: canvas.hash, node: world ? String(world.node) : "" });
      } catch (error) {
        world = undefined; // it may have moved, so the next request asks every node
        fill(empty, "There is no map to show.");
        throw error;
      }
      [empty.hidden, body.hidden] = [true, false];
      canvas.show(world);
      describe();
      return [];
    },
  };
}
