import uPlot from "uplot";
import { get, type Absence, type Partly } from "./api.js";
import { color, fill, h } from "./dom.js";
import { bytes, clock, millis, percent, plural, short, span } from "./format.js";

interface Percentiles {
  samples: number;
  p50: number;
  p95: number;
  p99: number;
  floor: number;
  ceiling: number;
}

interface Reading extends Partly {
  window_seconds: number;
  charts: Record<string, Percentiles | undefined>;
}

const LEVELS = ["p50", "p95", "p99"] as const;
const KEPT_SECONDS = 600;
/** A longer silence is drawn as a gap. */
const GAP_SECONDS = 15;
/** After nobody has looked, the first answer covers all that time. It is told, but not drawn. */
const LONGEST_WINDOW = 45;

const inSeconds = (s: number) => millis(s * 1000);
const KINDS = [
  { name: "rtt_seconds", title: "Round trip", about: "of heartbeats", format: inSeconds },
  { name: "tick_seconds", title: "Tick time", about: "of all rooms", format: inSeconds },
  { name: "backlog_bytes", title: "Backlog", about: "unacknowledged, per session", format: bytes },
  { name: "world_backlog_updates", title: "World backlog", about: "updates put off, per viewer", format: short },
  { name: "world_correction_bodies", title: "Corrections", about: "in body lengths", format: short },
  { name: "battle_rollback_ticks", title: "Rollbacks", about: "in ticks, as the relay infers", format: short },
  { name: "fragment_drop_ratio", title: "Fragment drops", about: "of clients' messages", format: percent },
];

class Chart {
  readonly element: HTMLElement;
  private readonly figures = h("dl");
  private readonly note = h("p", { className: "quiet" }, "Loading…");
  private readonly canvas = h("div", { className: "plot", ariaHidden: "true" });
  private readonly plot: uPlot;
  private points: { at: number; value?: Percentiles }[] = [];
  private newest?: { seconds: number; value?: Percentiles };

  constructor(private readonly kind: (typeof KINDS)[number]) {
    const axis = { stroke: () => color("quiet"), font: "11px system-ui", ticks: { show: false }, grid: { stroke: () => color("line"), width: 1 } };
    this.plot = new uPlot(
      {
        width: 300,
        height: 140,
        padding: [8, 8, 0, 0],
        legend: { show: false },
        cursor: { y: false, drag: { x: false }, sync: { key: "charts" } },
        hooks: { setCursor: [({ cursor }) => this.tell(cursor.idx ?? undefined)] },
        scales: {
          x: {
            // uPlot stretches a lone point's range to years, so its own end is of no use.
            range: (plot, first) => {
              const last = plot.data[0][plot.data[0].length - 1] ?? first;
              return [Math.min(first, last - 60), last];
            },
          },
          y: { range: (_, __, most) => [0, Math.max(most * 1.15 || 0, 4 * (this.newest?.value?.floor ?? 0)) || 1] },
        },
        axes: [
          { ...axis, size: 22, space: 70, values: (plot, times) => times.map((at) => (plot.valToPos(at, "x") < plot.width - 86 ? clock(at * 1000) : "")) },
          { ...axis, size: 58, space: 28, values: (_, values) => values.map(kind.format) },
        ],
        series: [{}, ...LEVELS.map((level) => ({ stroke: () => color(level), width: 1.5, points: { show: false } }))],
      },
      [[], [], [], []],
      this.canvas,
    );
    new ResizeObserver(() => {
      if (this.canvas.clientWidth > 0) this.plot.setSize({ width: this.canvas.clientWidth, height: 140 });
    }).observe(this.canvas);
    const caption = h("figcaption", {}, h("h2", {}, kind.title), h("span", { className: "quiet" }, kind.about));
    this.element = h("figure", { className: "card", ariaLabel: kind.title }, caption, this.figures, this.canvas, this.note);
  }

  clear(): void {
    this.points = [];
  }

  add(at: number, { window_seconds: seconds, charts }: Reading): void {
    const value = charts[this.kind.name]?.samples ? charts[this.kind.name] : undefined;
    const last = this.points.at(-1);
    if (last && at - last.at > GAP_SECONDS) this.points.push({ at: at - 1 });
    this.points = [...this.points.filter((point) => point.at > at - KEPT_SECONDS), { at, value: seconds <= LONGEST_WINDOW ? value : undefined }];
    this.newest = { seconds, value };
    // Within the lowest bucket nothing is known, so the lines rest on its bound.
    const lines = LEVELS.map((level) => this.points.map(({ value }) => (value ? Math.max(value[level], value.floor) : null)));
    this.plot.setData([this.points.map((point) => point.at), ...lines]);
    this.canvas.classList.toggle("blank", !value && this.points.every((point) => !point.value));
    this.tell();
  }

  /** Shows the figures of the point under the cursor, or else the newest. */
  private tell(index = -1): void {
    if (!this.newest) return;
    const point = this.points[index];
    const { value } = point ?? this.newest;
    const figure = (p: Percentiles, n: number) => {
      if (n <= p.floor) return `≤ ${this.kind.format(p.floor)}`;
      return `${n >= p.ceiling ? "≥ " : ""}${this.kind.format(n)}`;
    };
    fill(this.figures, ...LEVELS.map((level) => h("div", {}, h("dt", { className: level }, level), h("dd", {}, value ? figure(value, value[level]) : "–"))));
    const when = point ? `at ${clock(point.at * 1000)}` : `in the last ${span(this.newest.seconds)}`;
    fill(this.note, `${value ? plural(value.samples, "sample") : "No samples"} ${when}`);
  }
}

/** The charts outlive their view, so that they go on filling while the operator looks elsewhere. */
export class Charts {
  private readonly charts = KINDS.map((kind) => new Chart(kind));
  readonly element = h("div", { className: "charts" }, ...this.charts.map((chart) => chart.element));
  /** The id of the one that is charted, or "" for all. */
  node = "";

  choose(node: string): void {
    this.node = node;
    for (const chart of this.charts) chart.clear();
  }

  async refresh(): Promise<Absence[]> {
    const { node } = this;
    const reading = await get<Reading>("charts", { node });
    if (node === this.node) for (const chart of this.charts) chart.add(Date.now() / 1000, reading);
    return reading.missing;
  }
}
