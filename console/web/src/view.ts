import type { Absence } from "./api.js";

/** What one address of the page shows. */
export interface View {
  element: HTMLElement;
  /** Fetches and draws, and returns the nodes that it lacks. After an error, what is drawn stays. */
  refresh(): Promise<Absence[]>;
  /** Milliseconds between refreshes, if not the usual. */
  period?: number;
  close?(): void;
}

const REFRESH = "console-refresh";

/** Asks for everything on the page to be fetched again now. */
export function refreshNow(): void {
  dispatchEvent(new Event(REFRESH));
}

export function onRefreshNow(listener: () => void): void {
  addEventListener(REFRESH, listener);
}
