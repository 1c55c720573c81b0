import { fill, h, type Child } from "./dom.js";

export interface Column<T> {
  title: string;
  cell: (item: T) => Child | Child[];
  className?: "number" | "actions" | "wide" | "several";
}

/** A table that keeps its rows' elements, so that focus and selections outlast a refresh. */
export class Table<T> {
  readonly element: HTMLElement;
  private readonly body = h("tbody");
  private readonly empty = h("p", { className: "empty" }, "Loading…");
  private rows = new Map<string, HTMLTableRowElement>();

  constructor(
    label: string,
    private readonly columns: Column<T>[],
    private readonly key: (item: T) => string,
  ) {
    const heads = columns.map(({ title, className = "" }) => h("th", { scope: "col", className }, title));
    const table = h("table", { ariaLabel: label }, h("thead", {}, h("tr", {}, ...heads)), this.body);
    this.element = h("div", { className: "table" }, table, this.empty);
  }

  show(items: T[], whenEmpty: string): void {
    const focused = document.activeElement;
    const rows = new Map<string, HTMLTableRowElement>();
    for (const item of items) {
      let key = this.key(item);
      while (rows.has(key)) key += "+";
      const row = this.rows.get(key) ?? h("tr", {}, ...this.columns.map(({ className = "" }) => h("td", { className })));
      [...row.cells].forEach((cell, i) => fill(cell, ...[this.columns[i]?.cell(item)].flat()));
      rows.set(key, row);
    }
    for (const [key, row] of this.rows) if (!rows.has(key)) row.remove();
    [...rows.values()].forEach((row, i) => {
      if (this.body.rows.item(i) !== row) this.body.insertBefore(row, this.body.rows.item(i));
    });
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
    this.rows = rows;
    this.empty.hidden = items.length > 0;
    fill(this.empty, whenEmpty);
  }
}
