import { dialWebSocket, type Dial } from "@evenstep/client/browser";

/** A WebSocket that the visitor can pull out. The client is not told: it finds out as from any outage. */
export class Connection {
  /** Counts bytes. */
  received = 0;
  private down = false;
  private drop: (() => void) | undefined;

  readonly dial: Dial = (url, events) => {
    if (this.down) {
      setTimeout(() => events.close());
      return { send: () => undefined, close: () => undefined };
    }
    const socket = dialWebSocket(url, {
      open: () => events.open(),
      data: (bytes) => {
        this.received += bytes.length;
        events.data(bytes);
      },
      close: (cause) => events.close(cause),
    });
    this.drop = () => {
      socket.close();
      events.close();
    };
    return socket;
  };

  cut(): void {
    this.down = true;
    this.drop?.();
  }

  restore(): void {
    this.down = false;
  }
}
