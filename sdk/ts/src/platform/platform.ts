// What the core needs from its host. Nothing here or in the core names a DOM or Node type.

/** An open or opening byte stream. Neither method may throw; a failure ends in `SocketEvents.close`. */
export interface Socket {
  /** Called only after `open`, with at most 32 KiB, which the socket may keep. */
  send(bytes: Uint8Array): void;
  /** How many sent bytes have not left yet. While many have not, realtime values wait and are replaced. */
  readonly bufferedAmount?: number;
  /** Only if the connection has datagrams of its own, which then carry the lane. Called only after `open`. */
  sendDatagram?(packet: Uint8Array): void;
  /** Closes after what was sent has left, or abandons the attempt to open. */
  close(): void;
}

/** None of these may be called before `Dial` has returned. Calls after the end are ignored. */
export interface SocketEvents {
  open(): void;
  /** The bytes are borrowed until this returns. */
  data(bytes: Uint8Array): void;
  /** The packet is borrowed until this returns. */
  datagram?(packet: Uint8Array): void;
  close(cause?: unknown): void;
}

/** Starts to connect. It throws only for a URL that can never work here. */
export type Dial = (url: string, events: SocketEvents) => Socket;

/** A UDP socket to one address. Neither method may throw; a failure is one more lost packet. */
export interface DatagramSocket {
  /** The socket may keep the packet. */
  send(packet: Uint8Array): void;
  close(): void;
}

/** Opens a UDP socket, or returns undefined if it cannot. A packet is borrowed until `receive` returns. */
export type DialDatagrams = (host: string, port: number, receive: (packet: Uint8Array) => void) => DatagramSocket | undefined;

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
  /** Without it, only a connection with datagrams of its own has a lane. */
  dialDatagrams?: DialDatagrams | undefined;
  clock: Clock;
  /** Without one, the credential lasts as long as the client object. */
  storage?: Storage | undefined;
  wakeSignal?: WakeSignal | undefined;
  /** A number in [0, 1), for jitter and to tell client objects apart. It guards no secret. */
  random?: (() => number) | undefined;
  /** Takes the errors that nobody listens for. */
  logError?: ((error: unknown) => void) | undefined;
}
