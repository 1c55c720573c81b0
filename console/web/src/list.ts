import { get, type Page } from "./api.js";
import { button, fill, h, href, select, type Child } from "./dom.js";
import { count } from "./format.js";
import { Table, type Column } from "./table.js";
import { refreshNow, type View } from "./view.js";

export interface ListOptions<T> {
  /** Both the view's address and its path in the API. */
  name: string;
  title: string;
  about: Child;
  /** What the search looks at. Without it there is neither a search nor a pager. */
  search?: string;
  /** A parameter to choose, and its values. */
  choice?: { name: "by" | "only"; values: [value: string, label: string][] };
  tools?: Child[];
  empty: string;
  columns: Column<T>[];
  key: (item: T) => string;
}

const PAGE = 50;

/** A table that the server searches and pages. */
export function list<T>(params: URLSearchParams, options: ListOptions<T>): View {
  const table = new Table(options.title, options.columns, options.key);
  const search = h("input", { type: "search", ariaLabel: "Search", placeholder: options.search ?? "", maxLength: 128, value: params.get("search") ?? "" });
  const { choice } = options;
  const chosen = choice && select("Show", choice.values, params.get(choice.name) ?? "");
  const filter = () => ({ search: search.value, room: params.get("room") ?? "", ...(choice && { [choice.name]: chosen?.value ?? "" }) });
  let cursors: string[] = []; // of the pages after the first, up to this one
  let following = "";
  const turn = (to: string[]) => {
    [cursors, following] = [to, ""];
    refreshNow();
  };
  const previous = button("Previous", () => turn(cursors.slice(0, -1)));
  const next = button("Next", () => {
    if (following) turn([...cursors, following]);
  });
  previous.disabled = next.disabled = true;
  const range = h("span", { className: "quiet range" });
  let typing: number | undefined;
  const refilter = () => {
    history.replaceState(null, "", href(options.name, Object.fromEntries(Object.entries(filter()).filter(([, value]) => value))));
    turn([]);
  };
  search.oninput = () => {
    clearTimeout(typing);
    typing = window.setTimeout(refilter, 200);
  };
  chosen?.addEventListener("change", refilter);
  const paged = options.search !== undefined;

  return {
    element: h(
      "section",
      {},
      h("h1", {}, options.title),
      h("p", { className: "quiet" }, options.about),
      h("div", { className: "tools" }, paged && search, chosen, ...(options.tools ?? []), range, paged && previous, paged && next),
      table.element,
    ),
    close: () => clearTimeout(typing),
    async refresh() {
      const asked = cursors;
      const page = await get<Page<T>>(options.name, { ...filter(), after: asked.at(-1) ?? "", limit: String(PAGE) });
      if (asked !== cursors) return []; // another request is due
      const first = cursors.length * PAGE;
      let empty = search.value ? "Nothing matches this search." : options.empty;
      if (cursors.length > 0) empty = "This page has emptied.";
      table.show(page.items, page.missing.length > 0 ? "The nodes that answered have nothing here." : empty);
      fill(range, page.items.length > 0 && `${count(first + 1)}–${count(first + page.items.length)} of ${count(page.total)}`);
      following = page.next;
      previous.disabled = cursors.length === 0;
      next.disabled = !following;
      return page.missing;
    },
  };
}
