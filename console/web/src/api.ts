// The JSON API, as docs/console.md describes it.

export interface Origin {
  node: number;
  node_name: string;
}

export interface Absence extends Origin {
  error: string;
}

export interface Partly {
  missing: Absence[];
}

export interface Page<T> extends Partly {
  items: T[];
  total: number;
  next: string;
}

export interface FleetNode {
  id: number;
  name: string;
  gateway: boolean;
  game: boolean;
  state: string;
  logins: string;
  sessions: number;
  rooms: number;
  seats: number;
  age_seconds: number;
  heap_bytes: number;
  goroutines: number;
}

export interface Fleet extends Partly {
  items: FleetNode[];
  self: number;
  can_announce: boolean;
}

export interface Session extends Origin {
  user: string;
  name: string;
  address: string;
  age_seconds: number;
  away: boolean;
  rtt_seconds: number;
  loss_ratio: number;
  lane: boolean;
  weak: boolean;
  backlog_bytes: number;
  rooms: string[];
}

export interface Room extends Origin {
  id: string;
  kind: string;
  label: string;
  number: number;
  members: number;
  capacity: number;
  world: boolean;
  private: boolean;
  locked: boolean;
  closing: boolean;
}

export interface Battle extends Origin {
  id: string;
  kind: string;
  version: string;
  started: string;
  length_seconds: number;
  peers: boolean;
  ending: string;
  provisional: boolean;
  players: string[];
  desynced: string[];
  recorded: boolean;
}

export interface Signal extends Origin {
  first: string;
  last: string;
  count: number;
  kind: string;
  room: string;
  user: string;
  reason: string;
  detail: string;
  distance_cells: number;
  world: boolean;
  recorded: boolean;
}

export interface Ban {
  user: string;
  reason: string;
  since: string;
  until?: string;
}

export interface Maintenance {
  on: boolean;
  reason: string;
  allow: string[];
  end_sessions: boolean;
  kept_in: string;
}

export interface Action extends Origin {
  time: string;
  address: string;
  action: string;
  order: string;
  error: string;
}

export interface Outcome extends Partly {
  sessions?: number;
}

/** An answer other than 200. The status is 0 if there was none. */
export class Failure extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function explain(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return `${message.charAt(0).toUpperCase()}${message.slice(1)}.`;
}

/** The token lasts as long as the tab. */
export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value: string) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

type Params = Record<string, string>;

async function request(path: string, params: Params, patience: number, order?: object): Promise<Response> {
  const headers = new Headers(order && { "Content-Type": "application/json" });
  if (token.get()) headers.set("Authorization", `Bearer ${token.get() ?? ""}`);
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value !== ""));
  const response = await fetch(`api/${path}?${query.toString()}`, {
    headers,
    signal: AbortSignal.timeout(patience),
    ...(order && { method: "POST", body: JSON.stringify(order) }),
  }).catch(() => {
    throw new Failure(0, order ? "the console did not answer, so this may or may not have been done" : "the console does not answer");
  });
  if (response.ok) return response;
  const body = (await response.json().catch(() => ({}))) as { error?: string };
  throw new Failure(response.status, body.error ?? `the console answered with status ${response.status}`);
}

export async function get<T>(path: string, params: Params = {}): Promise<T> {
  return (await (await request(path, params, 10_000)).json()) as T;
}

export async function post(path: string, order: object): Promise<Outcome> {
  return (await (await request(path, {}, 30_000, order)).json()) as Outcome;
}

/** A plain link could not carry the token. */
export async function fetchReplay(kind: string, match: string): Promise<Blob> {
  return (await request("replay", { kind, match }, 120_000)).blob();
}
