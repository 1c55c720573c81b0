import { dialWebSocket, type Dial } from "@evenstep/client/browser";

/** Each way. A lost packet holds up all behind it until TCP has sent it again. */
const BAD = { delayMs: 75, jitterMs: 30, loss: 0.02, resendMs: 200 };

/** One direction of a connection, which keeps its order. */
class Wire {
  private readonly queue: { dueMs: number; arrive: () => void }[] = [];

  carry(bad: boolean, arrive: () => void): void {
    if (!bad && this.queue.length === 0) {
      arrive();
      return;
    }
    const delayMs = bad ? BAD.delayMs + Math.random() * BAD.jitterMs + (Math.random() < BAD.loss ? BAD.resendMs : 0) : 0;
    if (this.queue.push({ dueMs: performance.now() + delayMs, arrive }) === 1) setTimeout(this.deliver, delayMs);
  }

  private readonly deliver = (): void => {
    for (let next; (next = this.queue[0]); this.queue.shift()) {
      const waitMs = next.dueMs - performance.now();
      if (waitMs > 0) {
        setTimeout(this.deliver, Math.ceil(waitMs));
        return;
      }
      next.arrive();
    }
  };
}

/** A WebSocket that the visitor can spoil or pull out. The client is not told: it finds out as from any outage. */
export class Connection {
  /** Counts bytes. */
  received = 0;
  bad = false;
  private down = false;
  private drop: (() => void) | undefined;

  readonly dial: Dial = (url, events) => {
    if (this.down) {
      setTimeout(() => events.close());
      return { send: () => undefined, close: () => undefined };
    }
    const [up, down] = [new Wire(), new Wire()];
    const socket = dialWebSocket(url, {
      open: () => events.open(),
      data: (borrowed) => {
        const bytes = borrowed.slice();
        this.received += bytes.length;
        down.carry(this.bad, () => events.data(bytes));
      },
      close: (cause) => down.carry(this.bad, () => events.close(cause)),
    });
    this.drop = () => {
      socket.close();
      events.close();
    };
    return {
      send: (bytes) => up.carry(this.bad, () => socket.send(bytes)),
      close: () => up.carry(this.bad, () => socket.close()),
      get bufferedAmount() {
        return socket.bufferedAmount ?? 0;
      },
    };
  };

  cut(): void {
    this.down = true;
    this.drop?.();
  }

  restore(): void {
    this.down = false;
  }
}
