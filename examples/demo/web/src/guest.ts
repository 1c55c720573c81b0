import { Codes, type Client, type Seat, type Storage } from "@evenstep/client";
import { Role, TownJoin, TownRenameReq } from "./gen/town_evenstep.js";

const NAME_KEY = "demo:name";
const RETRY_MS = 1000;
/** How long a town that moves is given to seat its player again. Joining meanwhile could open a second. */
const MOVE_MS = 10_000;

/** Each tab has a `sessionStorage` of its own, and keeps it over a reload. */
export function tabStorage(): Storage {
  try {
    return sessionStorage;
  } catch {
    // Storage is blocked, so a reload makes a new guest.
    return { getItem: () => null, setItem: () => undefined, removeItem: () => undefined };
  }
}

/** Runs `fetch` whenever the client has a new session or may have missed messages, and again until it succeeds. */
export function atEachLogin(client: Client, fetch: () => Promise<unknown>): void {
  let retry: ReturnType<typeof setTimeout> | undefined;
  const run = () => {
    clearTimeout(retry);
    fetch().catch(() => {
      clearTimeout(retry);
      if (client.state !== "closed") retry = setTimeout(run, RETRY_MS);
    });
  };
  let resuming = false;
  client.on("state", (state) => {
    if (state === "connected" && !resuming) run();
    resuming = state === "resuming";
  });
  client.on("resync", run);
}

/** Keeps the visitor logged in and seated, whatever the client could not heal by itself. */
export class Guest {
  private joining = false;
  private moving: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly client: Client,
    private readonly storage: Storage,
  ) {}

  get seat(): Seat | undefined {
    return this.client.seats.find(({ kind }) => kind === "town");
  }

  start(): void {
    // What ends an attempt arrives as the state "closed".
    const connect = () => void this.client.connect().catch(() => undefined);
    this.client.on("joined", ({ kind }) => kind === "town" && this.arrive());
    this.client.on("left", async ({ kind }, reason) => {
      if (kind === "town" && reason.code === Codes.moved) this.moving = setTimeout(() => this.arrive(), MOVE_MS);
      await this.sit();
    });
    this.client.on("state", async (state, reason) => {
      if (state === "closed") {
        // A duplicated tab copies the credential and takes its player; a server with a new key refuses it.
        if (reason?.code === Codes.replaced || reason?.code === Codes.auth_failed) this.client.forgetCredential();
        if (reason?.code === Codes.replaced) this.storage.removeItem(NAME_KEY);
        if (reason?.code !== Codes.banned) setTimeout(connect, RETRY_MS);
      }
      await this.sit();
    });
    connect();
  }

  async rename(wanted: string): Promise<void> {
    const answer = await this.seat?.call(TownRenameReq, { name: wanted });
    if (answer) this.storage.setItem(NAME_KEY, answer.name);
  }

  private arrive(): void {
    clearTimeout(this.moving);
    this.moving = undefined;
    void this.sit();
  }

  private async sit(): Promise<void> {
    if (this.joining || this.moving || this.seat || this.client.state !== "connected") return;
    this.joining = true;
    try {
      await this.client.join({ kind: "town", args: TownJoin.args({ role: Role.PERSON, name: this.storage.getItem(NAME_KEY) ?? "" }) });
    } catch (error) {
      console.warn("joining the town failed:", error);
      setTimeout(() => void this.sit(), RETRY_MS);
    } finally {
      this.joining = false;
    }
  }
}
