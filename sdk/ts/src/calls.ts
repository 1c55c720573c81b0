import { failure, type EvenstepError } from "./errors.js";
import type { Clock } from "./platform/platform.js";
import type { Packet } from "./wire/frame.js";

const DEFAULT_TIMEOUT_MS = 30_000;

/** The part of an `AbortSignal` that the client uses. */
export interface Signal {
  readonly aborted: boolean;
  readonly reason?: unknown;
  addEventListener(type: "abort", listener: () => void): void;
  removeEventListener(type: "abort", listener: () => void): void;
}

export interface CallOptions {
  /** How long to wait for the response, across reconnects. The default is 30,000; `Infinity` is allowed. */
  timeoutMs?: number | undefined;
  /** Stops the waiting. It cannot stop the request. */
  signal?: Signal | undefined;
}

interface Waiter {
  resolve(response: Packet): void;
  abandon(cause: unknown): void;
}

/** Pairs responses with the requests in flight. */
export class Calls {
  private last = 0;
  private readonly waiters = new Map<number, Waiter>();

  constructor(private readonly clock: Clock) {}

  /** Has `send` send a request under a new call number, and waits for its response. */
  start(send: (call: number) => void, { timeoutMs = DEFAULT_TIMEOUT_MS, signal }: CallOptions): Promise<Packet> {
    return new Promise((resolve, reject) => {
      if (signal?.aborted) throw signal.reason;
      const call = ++this.last;
      send(call);
      const finish = () => {
        this.waiters.delete(call);
        cancelTimer();
        signal?.removeEventListener("abort", abort);
      };
      const abandon = (cause: unknown) => {
        finish();
        reject(failure("outcome_unknown", {}, cause));
      };
      const abort = () => {
        abandon(signal?.reason);
      };
      const cancelTimer = this.clock.after(timeoutMs, () => {
        abandon(failure("timeout"));
      });
      signal?.addEventListener("abort", abort);
      this.waiters.set(call, {
        abandon,
        resolve: (response) => {
          finish();
          resolve(response);
        },
      });
    });
  }

  answer(response: Packet): void {
    this.waiters.get(response.call ?? 0)?.resolve(response);
  }

  /** Gives up the call whose response cannot be read. */
  abandon(response: Packet, cause: EvenstepError): void {
    this.waiters.get(response.call ?? 0)?.abandon(cause);
  }

  abandonAll(cause?: EvenstepError): void {
    for (const waiter of this.waiters.values()) waiter.abandon(cause);
  }
}
