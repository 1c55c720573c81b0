import { drain } from "./actions.js";
import type { Fleet, FleetNode } from "./api.js";
import { Charts } from "./charts.js";
import { button, fill, h, select, tag, text, type Child } from "./dom.js";
import { bytes, count, span, words } from "./format.js";
import { Table } from "./table.js";
import { refreshNow } from "./view.js";

function stateOf({ state, logins }: FleetNode): Child[] {
  const tone = state === "ready" ? "good" : ["draining", "starting"].includes(state) ? "warn" : "bad";
  return [tag(words(state).replace("nats", "NATS"), tone), logins !== "" && logins !== "open" && tag(`logins ${words(logins)}`, "bad")];
}

/** The charts and the nodes. */
export class Overview {
  readonly charts = new Charts();
  private fleet: Fleet = { items: [], missing: [], self: 0, can_announce: false };
  private readonly chosen = select("Charted nodes", [["", "All nodes"]]);
  private readonly nodes = new Table<FleetNode>(
    "Nodes",
    [
      { title: "Node", cell: (n) => [text(n.name), n.id === this.fleet.self && tag("this one")] },
      { title: "State", cell: stateOf },
      { title: "Role", cell: (n) => [n.gateway && "gateway", n.game && "game"].filter(Boolean).join(", ") },
      { title: "Sessions", className: "number", cell: (n) => count(n.sessions) },
      { title: "Rooms", className: "number", cell: (n) => count(n.rooms) },
      { title: "Seats", className: "number", cell: (n) => count(n.seats) },
      { title: "Heap", className: "number", cell: (n) => (n.goroutines ? bytes(n.heap_bytes) : "–") },
      { title: "Goroutines", className: "number", cell: (n) => (n.goroutines ? count(n.goroutines) : "–") },
      { title: "Up", className: "number", cell: (n) => (n.goroutines ? span(n.age_seconds) : "–") },
      { title: "Actions", className: "actions", cell: (n) => n.state !== "draining" && button("Drain", () => this.drain(n.id)) },
    ],
    (n) => String(n.id),
  );
  readonly element = h(
    "section",
    {},
    h("div", { className: "tools" }, h("h1", {}, "Overview"), h("span", { className: "range" }), this.chosen),
    this.charts.element,
    h("h2", {}, "Nodes"),
    this.nodes.element,
  );

  constructor() {
    this.chosen.onchange = () => {
      this.charts.choose(this.chosen.value);
      refreshNow();
    };
  }

  show(fleet: Fleet): void {
    this.fleet = fleet;
    this.nodes.show(fleet.items, "There are no nodes.");
    fill(this.chosen, h("option", { value: "" }, "All nodes"), ...fleet.items.map((n) => h("option", { value: String(n.id) }, n.name)));
    if (this.charts.node && !fleet.items.some((n) => String(n.id) === this.charts.node)) this.charts.choose("");
    if (this.chosen.value !== this.charts.node) this.chosen.value = this.charts.node;
    this.chosen.hidden = fleet.items.length < 2;
  }

  private drain(id: number): void {
    const node = this.fleet.items.find((n) => n.id === id);
    if (node) drain(node, this.fleet);
  }
}
