// What the core needs from its host. Nothing here or in the core names a DOM or Node type.

/** An open or opening byte stream. Neither method may throw; a failure ends in `SocketEvents.close`. */
export interface Socket {
  /** Called only after `open`, with at most 32 KiB, which the socket may keep. */
  send(bytes: Uint8Array): void;
  /** How many sent bytes have not left yet. While many have not, realtime values wait and are replaced. */
  readonly bufferedAmount?: number;
  /** Closes after what was sent has left, or abandons the attempt to open. */
  close(): void;
}

/** None of these may be called before `Dial` has returned. Calls after the end are ignored. */
export interface SocketEvents {
  open(): void;
  /** The bytes are borrowed until this returns. */
  data(bytes: Uint8Array): void;
  close(cause?: unknown): void;
}

/** Starts to connect. It throws only for a URL that can never work here. */
export type Dial = (url: string, events: SocketEvents) => Socket;

/** Keeps the credential between runs. `localStorage` and `sessionStorage` fit. */
export interface Storage {
  getItem(key: string): string | null;
  setItem(key: string, value: string): void;
  removeItem(key: string): void;
}

/** Calls `wake` when the app or its network may have come back, until the result is called. */
export type WakeSignal = (wake: () => void) => () => void;

export interface Clock {
  /** Milliseconds from any origin. It never runs backwards. */
  now(): number;
  /** Calls `run` once, unless the result is called first. */
  after(ms: number, run: () => void): () => void;
}

export interface Platform {
  dial: Dial;
  clock: Clock;
  /** Without one, the credential lasts as long as the client object. */
  storage?: Storage | undefined;
  wakeSignal?: WakeSignal | undefined;
  /** A number in [0, 1), for jitter and to tell client objects apart. It guards no secret. */
  random?: (() => number) | undefined;
  /** Takes the errors that nobody listens for. */
  logError?: ((error: unknown) => void) | undefined;
}
