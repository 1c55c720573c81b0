import { explain } from "./api.js";
import { button, fill, h, type Child, type Tone } from "./dom.js";

export const toasts = h("div", { className: "toasts", role: "status" });

/** Says how something went. What did not go well stays until it is dismissed. */
export function toast(tone: Tone, ...children: Child[]): void {
  const element: HTMLElement = h("div", { className: `notice ${tone}` }, h("span", {}, ...children), tone !== "good" && button("Dismiss", () => element.remove()));
  toasts.replaceChildren(...[...toasts.children].slice(-3), element);
  if (tone === "good") setTimeout(() => element.remove(), 6000);
}

export function field(label: string, control: HTMLElement): HTMLElement {
  return h("label", { className: "field" }, h("span", {}, label), control);
}

export function check(label: string, control: HTMLInputElement): HTMLElement {
  return h("label", { className: "check" }, control, label);
}

export interface Form {
  title: Child[];
  about: Child;
  fields?: Child[];
  verb: string;
  dangerous?: boolean;
  /** It cannot be cancelled. */
  required?: boolean;
  /** An error is shown in the dialog, which keeps what was typed. */
  submit: () => Promise<void>;
}

/** Resolves when the dialog has closed. */
export function ask(form: Form): Promise<void> {
  const error = h("p", { className: "error", role: "alert" });
  const confirm = h("button", { type: "submit", className: form.dangerous ? "danger" : "primary" }, form.verb);
  let busy = false;
  const onsubmit = (event: SubmitEvent) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    fill(error);
    fill(confirm, "Working…");
    form
      .submit()
      .then(() => dialog.close())
      .catch((failure: unknown) => (dialog.open ? fill(error, explain(failure)) : toast("bad", explain(failure))))
      .finally(() => {
        busy = false;
        fill(confirm, form.verb);
      });
  };
  // Cancel comes first, so a dialog without fields does nothing on a stray Enter.
  const buttons = h("div", { className: "buttons" }, !form.required && button("Cancel", () => dialog.close()), confirm);
  const heading = h("h2", {}, ...form.title);
  const dialog: HTMLDialogElement = h(
    "dialog",
    { ariaLabel: heading.textContent },
    h("form", { onsubmit }, heading, h("p", { className: "quiet" }, form.about), ...(form.fields ?? []), error, buttons),
  );
  if (form.required) dialog.oncancel = (event) => event.preventDefault();
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve();
    };
  });
}
