import { Codes, EvenstepError, failure } from "./errors.js";
import type { Clock } from "./platform/platform.js";
import { backoffMs } from "./session/backoff.js";
import type { Packet } from "./wire/frame.js";

const DEFAULT_TIMEOUT_MS = 30_000;
/** How often an idempotent request is tried. */
const MAX_TRIES = 5;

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
  /** Keeps a refusal from the `showError` event, for a caller that deals with it itself. */
  quiet?: boolean | undefined;
}

interface Waiter {
  resolve(response: Packet): void;
  abandon(cause: unknown): void;
}

/** Pairs responses with the requests in flight. */
export class Calls {
  private last = 0;
  private readonly waiters = new Map<number, Waiter>();
  private readonly pauses = new Set<() => void>();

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

  /** Repeats a call that fails with a system error, with growing pauses, within one deadline. */
  async retrying<T>(once: (options: CallOptions) => Promise<T>, options: CallOptions, random: () => number, open: () => boolean): Promise<T> {
    const deadline = this.clock.now() + (options.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    let unknown = false;
    for (let tries = 1; ; tries++) {
      try {
        return await once({ ...options, timeoutMs: deadline - this.clock.now() });
      } catch (error) {
        if (!(error instanceof EvenstepError)) throw error;
        // Without a session nothing was sent, but an earlier try may have run.
        if (error.code === Codes.no_session) throw unknown ? failure("outcome_unknown", {}, error) : error;
        unknown ||= error.code === Codes.outcome_unknown;
        const pauseMs = backoffMs(tries, random());
        if (error.type !== "system" || tries === MAX_TRIES || this.clock.now() + pauseMs >= deadline) throw error;
        if (!open() || !(await this.pause(pauseMs, options.signal))) throw error;
      }
    }
  }

  /** Resolves to false if the signal or the end of the session cuts it short. */
  private pause(ms: number, signal: Signal | undefined): Promise<boolean> {
    return new Promise((resolve) => {
      if (signal?.aborted) {
        resolve(false);
        return;
      }
      const finish = (elapsed: boolean) => {
        cancelTimer();
        signal?.removeEventListener("abort", stop);
        this.pauses.delete(stop);
        resolve(elapsed);
      };
      const stop = () => {
        finish(false);
      };
      const cancelTimer = this.clock.after(ms, () => {
        finish(true);
      });
      signal?.addEventListener("abort", stop);
      this.pauses.add(stop);
    });
  }

  answer(response: Packet): void {
    this.waiters.get(response.call ?? 0)?.resolve(response);
  }

  /** Gives up the call whose response cannot be read. */
  abandon(response: Packet, cause: EvenstepError): void {
    this.waiters.get(response.call ?? 0)?.abandon(cause);
  }

  /** `cause` is given when the session has ended, and then no call is retried either. */
  abandonAll(cause?: EvenstepError): void {
    if (cause) for (const stop of this.pauses) stop();
    for (const waiter of this.waiters.values()) waiter.abandon(cause);
  }
}
