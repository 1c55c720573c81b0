import type { Dial } from "@evenstep/client";

/** A WebSocket that the visitor can pull out. The client is not told: it finds out as from any outage. */
export class Connection {
  private down = false;
  private drop: (() => void) | undefined;

  readonly dial: Dial = (url, events) => {
    if (this.down) {
      setTimeout(() => events.close());
      return { send: () => undefined, close: () => undefined };
    }
    const socket = new WebSocket(url);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => events.open();
    socket.onmessage = ({ data }) => events.data(new Uint8Array(data as ArrayBuffer));
    socket.onclose = () => events.close();
    this.drop = () => {
      socket.close();
      events.close();
    };
    return { send: (bytes) => socket.send(bytes), close: () => socket.close() };
  };

  cut(): void {
    this.down = true;
    this.drop?.();
  }

  restore(): void {
    this.down = false;
  }
}
