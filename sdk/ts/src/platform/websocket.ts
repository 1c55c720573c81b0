import type { Socket, SocketEvents } from "./platform.js";

/** What the standard WebSocket and that of the `ws` package have in common. */
export interface StandardWebSocket {
  binaryType: string;
  readonly bufferedAmount: number;
  addEventListener(type: "open" | "close", listener: () => void): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  addEventListener(type: "error", listener: (event: object) => void): void;
  send(bytes: Uint8Array): void;
  close(): void;
}

export function adaptWebSocket(socket: StandardWebSocket, events: SocketEvents): Socket {
  socket.binaryType = "arraybuffer";
  socket.addEventListener("open", () => {
    events.open();
  });
  socket.addEventListener("message", ({ data }) => {
    if (typeof data === "string") events.close(new TypeError("the server sent text; is it an Evenstep server?"));
    else events.data(new Uint8Array(data as ArrayBuffer));
  });
  socket.addEventListener("error", (event) => {
    // Browsers keep the cause to themselves.
    events.close("error" in event ? event.error : undefined);
  });
  socket.addEventListener("close", () => {
    events.close();
  });
  return socket;
}
