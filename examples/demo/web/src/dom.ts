export function element<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new TypeError(`index.html has no ${type.name} with the id ${id}`);
  return found;
}

/** The only way by which text from players enters the document. A `bdi` keeps its direction to itself. */
export function textElement(tag: "a" | "bdi" | "button" | "dd" | "div" | "dt" | "p" | "span", text: string, className = ""): HTMLElement {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** For what is written on every frame: it leaves the document alone unless the text differs. */
export function write(target: HTMLElement, text: string): void {
  if (target.textContent !== text) target.textContent = text;
}
