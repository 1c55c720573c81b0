import type { Socket, SocketEvents } from "./platform.js";

/** How long a closing session may wait for the server to have read everything. */
const LINGER_MS = 1000;
/** A datagram that would wait behind more than these is dropped, which the lane sees as loss. */
const MAX_QUEUED_DATAGRAMS = 32;

/** A certificate to accept without an authority, as `quic.DevCertificate` makes for development. */
export interface CertificateHash {
  algorithm: "sha-256";
  value: ArrayBuffer | Uint8Array<ArrayBuffer>;
}

export interface WebTransportOptions {
  serverCertificateHashes?: readonly CertificateHash[] | undefined;
}

/** Opens an `https://` URL: one stream for the frames, and datagrams for the lane. */
export function dialWebTransport(url: string, events: SocketEvents, options: WebTransportOptions = {}): Socket {
  if (typeof WebTransport === "undefined") {
    throw new TypeError("WebTransport is missing here, or the page is not secure; list a wss:// URL after this one");
  }
  const hashes = options.serverCertificateHashes;
  const session = new WebTransport(url, hashes ? { serverCertificateHashes: [...hashes] } : {});
  const fail = (cause: unknown) => {
    events.close(cause);
  };
  let frames: WritableStreamDefaultWriter<Uint8Array> | undefined;
  let datagrams: WritableStreamDefaultWriter<Uint8Array> | undefined;
  let bufferedAmount = 0;
  let queuedDatagrams = 0;

  const run = async () => {
    await session.ready;
    const stream = await session.createBidirectionalStream();
    frames = stream.writable.getWriter();
    // The standard has replaced `writable`, and browsers have one or the other.
    const duplex: { writable: WritableStream; createWritable?: () => WritableStream } = session.datagrams;
    datagrams = (duplex.createWritable?.() ?? duplex.writable).getWriter();
    events.open();
    drain(session.datagrams.readable, (packet) => events.datagram?.(packet)).catch(ignore);
    await drain(stream.readable, (bytes) => {
      events.data(bytes);
    });
    events.close();
  };
  const running = run().catch(fail);
  // The stream reports the end, after the last of its bytes.
  session.closed.catch(ignore);
  const hangUp = () => {
    try {
      session.close();
    } catch {
      // Some browsers throw for a session that has already failed.
    }
  };

  return {
    get bufferedAmount() {
      return bufferedAmount;
    },
    send(bytes) {
      bufferedAmount += bytes.length;
      frames?.write(bytes).then(() => (bufferedAmount -= bytes.length), ignore);
    },
    sendDatagram(packet) {
      if (!datagrams || queuedDatagrams >= MAX_QUEUED_DATAGRAMS) return;
      queuedDatagrams++;
      const sent = () => queuedDatagrams--;
      datagrams.write(packet).then(sent, sent);
    },
    close() {
      if (!frames) {
        hangUp();
        return;
      }
      // Closing the session discards what the server has not read, so end the stream and wait for its end.
      frames.close().catch(ignore);
      const timer = setTimeout(hangUp, LINGER_MS);
      void running.then(() => {
        clearTimeout(timer);
        hangUp();
      });
    },
  };
}

async function drain(stream: ReadableStream, take: (bytes: Uint8Array) => void): Promise<void> {
  const reader = (stream as ReadableStream<Uint8Array>).getReader();
  for (let chunk; !(chunk = await reader.read()).done; ) take(chunk.value);
}

/** For a failure that the reading of the stream meets too. */
function ignore(): void {
  return undefined;
}
