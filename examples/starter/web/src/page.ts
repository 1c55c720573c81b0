export function element(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (!found) throw new Error(`index.html has no #${id}`);
  return found;
}

export function show(id: string, text: string): void {
  element(id).textContent = text;
}
