import type { DatagramSocket, DialDatagrams } from "../platform/platform.js";

/** How long a lane may be down before it gets a new socket. A socket may keep the address of a network that is gone. */
const REDIAL_MS = 2000;
/** Where that wait stops doubling, as where UDP is blocked. */
const LONGEST_REDIAL_MS = 30_000;

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** Where hello says that the lane listens over UDP. */
export function laneAddress(
  url: string,
  hello: { laneHost: string; lanePort: number; laneSamePort?: boolean },
): Address | undefined {
  const [, bracketed, plain, dialled] = /^[^/]*\/\/(?:[^/?#]*@)?(?:\[([^\]]+)\]|([^/?#:]+))(?::(\d+))?/.exec(url) ?? [];
  const host = hello.laneHost === "" ? (bracketed ?? plain) : hello.laneHost;
  const port = hello.laneSamePort && dialled ? Number(dialled) : hello.lanePort;
  return host && port ? { host, port } : undefined;
}

/** What moves the lane's packets: the control connection's own datagrams, or a UDP socket. */
export class Carrier {
  private socket: DatagramSocket | undefined;
  /** Set while the carrier is, or should be, UDP. */
  private address: Address | undefined;
  private redialAt = -Infinity;
  private redialMs = 0;

  constructor(
    private readonly dial: DialDatagrams | undefined,
    private readonly receive: (packet: Uint8Array) => void,
    private readonly changed: () => void,
  ) {}

  get present(): boolean {
    return this.socket !== undefined;
  }

  send(packet: Uint8Array): void {
    this.socket?.send(packet);
  }

  /** Sends through the control connection, until `detach`. */
  useConnection(send: (packet: Uint8Array) => void): void {
    this.address = undefined;
    this.replace({ send, close: () => undefined });
  }

  /** Sends over UDP, or without an address not at all. A socket that works is kept. */
  useUdp(address: Address | undefined, working: boolean): void {
    if (working && address && address.host === this.address?.host && address.port === this.address.port) return;
    this.address = address;
    this.redialAt = -Infinity;
    this.redialMs = 0;
    this.replace(undefined);
  }

  /** The control connection has ended, and its datagrams with it. */
  detach(): void {
    if (!this.address) this.replace(undefined);
  }

  /** Opens a new UDP socket if one is due, and returns when it must next be called. */
  tend(working: boolean, now: number): number {
    if (working) this.redialMs = 0;
    if (working || !this.address || !this.dial) return Infinity;
    if (now >= this.redialAt) {
      this.redialMs = Math.min(Math.max(2 * this.redialMs, REDIAL_MS), LONGEST_REDIAL_MS);
      this.redialAt = now + this.redialMs;
      this.replace(this.dial(this.address.host, this.address.port, this.receive));
    }
    return this.redialAt;
  }

  private replace(socket: DatagramSocket | undefined): void {
    this.socket?.close();
    this.socket = socket;
    this.changed();
  }
}
