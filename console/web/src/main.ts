// The frame around the views: the fleet's state, navigation, and polling while the page is seen.

import { announce, maintain, signIn } from "./actions.js";
import { explain, Failure, get, type Absence, type Fleet, type Maintenance } from "./api.js";
import { toasts } from "./dialog.js";
import { button, fill, h, href, tag, text, type Child, type Tone } from "./dom.js";
import { clock, plural } from "./format.js";
import * as lists from "./lists.js";
import { map } from "./map.js";
import { Overview } from "./overview.js";
import { onRefreshNow, refreshNow, type View } from "./view.js";

const PERIOD = 2000;

const overview = new Overview();
const home = (): View => ({ element: overview.element, refresh: () => Promise.resolve([]) });
const PLACES: { name: string; title: string; open: (params: URLSearchParams) => View }[] = [
  { name: "overview", title: "Overview", open: home },
  { name: "sessions", title: "Sessions", open: lists.sessions },
  { name: "links", title: "Worst links", open: lists.links },
  { name: "rooms", title: "Rooms", open: lists.rooms },
  { name: "battles", title: "Battles", open: lists.battles },
  { name: "map", title: "Map", open: map },
  { name: "cheats", title: "Cheat signals", open: lists.cheats },
  { name: "desyncs", title: "Desyncs", open: lists.desyncs },
  { name: "bans", title: "Bans", open: lists.bans },
  { name: "actions", title: "Actions", open: lists.actions },
];
const keyOf = (index: number) => String((index + 1) % 10);

let view = home();
let place = "";
let maintenance: Maintenance | undefined;
let paused = false;
let signingIn = false;

const summary = h("span", { className: "summary" });
const freshness = h("span", { className: "quiet range" });
const pause = button("Pause", togglePause);
const announcer = button("Announce…", announce);
const maintainer = button("Maintenance…", () => maintenance && maintain(maintenance));
const notices = h("div", { role: "alert" });
const content = h("div", { className: "content" });
const main = h("main", { tabIndex: -1 }, notices, content);
const tabs = PLACES.map(({ name, title }, i) => h("a", { href: href(name) }, title, h("kbd", { ariaHidden: "true" }, keyOf(i))));
const hints = h("p", { className: "quiet" }, h("kbd", {}, "/"), " search ", h("kbd", {}, "p"), " pause");
document.body.append(
  h("nav", {}, h("strong", {}, "Evenstep"), ...tabs, hints),
  h("header", {}, summary, freshness, pause, announcer, maintainer),
  main,
  toasts,
);

/** Repeats one piece of work, never twice at once, and only while somebody can see the result. */
class Poll {
  error: unknown;
  missing: Absence[] = [];
  private timer?: number;
  private turn = 0;

  constructor(
    private readonly work: () => Promise<Absence[]>,
    private readonly period: () => number,
  ) {}

  /** Overtakes a run that is under way. */
  async run(): Promise<void> {
    clearTimeout(this.timer);
    if (document.hidden || signingIn) return;
    const turn = ++this.turn;
    const result = await this.work().then(
      (missing) => ({ missing, error: undefined }),
      (error: unknown) => ({ missing: [], error }),
    );
    if (turn !== this.turn) return;
    ({ missing: this.missing, error: this.error } = result);
    if (this.error instanceof Failure && this.error.status === 401) return authenticate();
    showNotices();
    if (!paused) this.timer = window.setTimeout(() => void (paused || this.run()), this.period());
  }
}

async function authenticate(): Promise<void> {
  if (signingIn) return;
  signingIn = true;
  await signIn();
  signingIn = false;
  refreshNow();
}

async function refreshFleet(): Promise<Absence[]> {
  const fleet = await get<Fleet>("nodes");
  overview.show(fleet);
  const sum = (of: "sessions" | "rooms") => fleet.items.reduce((total, node) => total + node[of], 0);
  const ready = fleet.items.filter((node) => node.state === "ready").length;
  const nodes = tag(`${ready} of ${plural(fleet.items.length, "node")} ready`, ready === fleet.items.length ? "good" : "warn");
  const overloaded = fleet.items.filter((node) => node.logins === "paced" || node.logins === "held_back").length;
  fill(summary, nodes, overloaded > 0 && tag(`${overloaded} overloaded`, "bad"), h("span", {}, plural(sum("sessions"), "session")), h("span", {}, plural(sum("rooms"), "room")));
  fill(freshness, `as of ${clock(Date.now())}`);
  announcer.disabled = !fleet.can_announce;
  announcer.title = fleet.can_announce ? "" : "The game has not set console.Config.Announce.";
  const [missing, rules] = await Promise.all([overview.charts.refresh(), get<Maintenance>("maintenance")]);
  maintenance = rules;
  return [...missing, ...fleet.missing];
}

const fleetPoll = new Poll(refreshFleet, () => PERIOD);
const viewPoll = new Poll(
  () => view.refresh(),
  () => view.period ?? PERIOD,
);

function showNotices(): void {
  const notice = (tone: Tone, ...children: Child[]) => h("p", { className: `notice ${tone}` }, ...children);
  const error = viewPoll.error ?? fleetPoll.error;
  const missing = new Map([...viewPoll.missing, ...fleetPoll.missing].map(({ node_name, error }) => [node_name, error]));
  const m = maintenance;
  fill(
    notices,
    error !== undefined && notice("bad", explain(error), " What is shown may be out of date."),
    ...[...missing].slice(0, 3).map(([node, why]) => notice("warn", text(node), ` is left out of what is shown: ${why}.`)),
    missing.size > 3 && notice("warn", `So are ${plural(missing.size - 3, "other node")}.`),
    m?.on && notice("warn", `Maintenance is on: ${plural(m.allow.length, "user")} may log in. `, text(m.reason)),
    m?.kept_in === "memory" && (m.on || place === "bans") && notice("quiet", "Bans and maintenance will be forgotten at a restart: console.Config.File is not set."),
  );
  content.classList.toggle("stale", (place === "overview" ? fleetPoll : viewPoll).error !== undefined);
  summary.classList.toggle("stale", fleetPoll.error !== undefined);
  maintainer.disabled = !m;
}

function navigate(): void {
  const [name, ...query] = location.hash.slice(1).split("?");
  const index = Math.max(0, PLACES.findIndex((known) => known.name === name));
  const next = PLACES[index];
  if (!next) return;
  view.close?.();
  [place, view] = [next.name, next.open(new URLSearchParams(query.join("?")))];
  document.title = `${next.title} · Evenstep console`;
  tabs.forEach((tab, i) => (tab.ariaCurrent = i === index ? "page" : null));
  content.replaceChildren(view.element);
  main.scrollTop = 0;
  main.focus();
  void viewPoll.run();
}

function togglePause(): void {
  paused = !paused;
  fill(pause, paused ? "Paused: resume" : "Pause");
  pause.className = paused ? "primary" : "";
  if (!paused) refreshNow();
}

addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (event.key === "Escape" && typing && !document.querySelector("dialog")) main.focus();
  if (typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = PLACES.find((_, i) => keyOf(i) === event.key);
  if (target) location.hash = href(target.name);
  else if (event.key === "/") main.querySelector<HTMLElement>("input[type=search]")?.focus();
  else if (event.key === "p") togglePause();
  else return;
  event.preventDefault();
});
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => paused || refreshNow());
onRefreshNow(() => {
  void fleetPoll.run();
  void viewPoll.run();
});
navigate();
void fleetPoll.run();
