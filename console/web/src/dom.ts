export type Child = Node | string | false | undefined;

type Settable<T> = Partial<Omit<T, "style" | "innerHTML" | "outerHTML">>;

/** Makes an element. A string child is always text. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Settable<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...present(children));
  return element;
}

function present(children: Child[]): (Node | string)[] {
  return children.filter((child) => child !== false && child !== undefined);
}

/** Replaces the children only if they differ, which spares focus, selections and screen readers. */
export function fill(parent: HTMLElement, ...children: Child[]): void {
  const next = h("div", {}, ...children);
  const old = parent.childNodes;
  if (old.length !== next.childNodes.length || [...next.childNodes].some((node, i) => !node.isEqualNode(old.item(i)))) {
    parent.replaceChildren(...next.childNodes);
  }
}

/** A player's text, kept from reordering or pushing aside what is around it. */
export function text(value: string): HTMLElement {
  return h("bdi", { title: value }, value);
}

export function button(label: string, onclick: () => void, className = ""): HTMLButtonElement {
  return h("button", { type: "button", className, onclick }, label);
}

export type Tone = "good" | "warn" | "bad" | "quiet";

export function tag(label: string, tone: Tone = "quiet"): HTMLElement {
  return h("span", { className: `tag ${tone}` }, label);
}

export function href(view: string, params: Record<string, string> = {}): string {
  const query = new URLSearchParams(params).toString();
  return `#${view}${query && "?"}${query}`;
}

export function link(label: Child, view: string, params: Record<string, string>): HTMLElement {
  return h("a", { href: href(view, params) }, label);
}

export function select(label: string, options: [value: string, label: string][], value = ""): HTMLSelectElement {
  const element = h("select", { ariaLabel: label }, ...options.map(([value, label]) => h("option", { value }, label)));
  if (options.some(([known]) => known === value)) element.value = value;
  return element;
}

export function color(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
