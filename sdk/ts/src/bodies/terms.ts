import { schemaCodec } from "../codec.js";
import { failure } from "../errors.js";
import { HelloReqSchema, type HelloRsp } from "../gen/session_pb.js";
import type { Packet } from "../wire/frame.js";
import type { Compressor } from "./compression.js";
import { zlib } from "./zlib.js";

export const PROTOCOL_VERSION = 1;

/** A session's keys. They last through resumes and resyncs. */
export interface Keys {
  /** Returns the sealed body. A realtime or soft message must have its stamp. */
  seal(message: Packet): Uint8Array;
  /** Returns the body, unless the message is forged, altered or replayed. */
  open(message: Packet): Uint8Array | undefined;
}

/** The client's side of HPKE, waiting for both hellos. */
interface Agreement {
  /** @internal */
  readonly sealKeyId: Uint8Array;
  /** @internal */
  readonly sealEnc: Uint8Array;
  /** @internal */
  finish(helloReq: Uint8Array, helloRsp: Uint8Array): Keys;
}

/** What `createSealing` returns. It checks a key, and gives what begins the agreement of each login. */
export type Sealing = (serverKey: Uint8Array | string) => () => Agreement;

export interface BodyOptions {
  /** The formats to offer, of which the server picks one. The default is `[zlib]`, and `[]` is none. */
  compression?: readonly Compressor[] | undefined;
  /** The server's X25519 public key, as bytes or base64. With it, the login and marked messages are sealed. */
  serverKey?: Uint8Array | string | undefined;
  /** `serverKey` needs this: `createSealing()` of `@evenstep/client/sealing`. In Node that is the default. */
  sealing?: Sealing | undefined;
}

/** What a client asks for in its hellos. */
export interface Wishes {
  readonly compressors: readonly Compressor[];
  readonly agree: (() => Agreement) | undefined;
}

export function wishesOf({ compression = [zlib], serverKey, sealing }: BodyOptions): Wishes {
  if (serverKey === undefined) return { compressors: [...compression], agree: undefined };
  if (!sealing) throw new TypeError('serverKey needs the option sealing: createSealing(), from "@evenstep/client/sealing"');
  return { compressors: [...compression], agree: sealing(serverKey) };
}

/** What the hellos of one connection settle. If it logs in, they hold for the whole session. */
export class Terms {
  readonly helloReq: Uint8Array;
  compressor: Compressor | undefined;
  private keys: Keys | undefined;
  private readonly agreement: Agreement | undefined;

  /** Throws `sealing_required` if a login cannot be sealed here. */
  constructor(
    private readonly wishes: Wishes,
    login: boolean,
  ) {
    try {
      this.agreement = login ? wishes.agree?.() : undefined;
    } catch (cause) {
      throw failure("sealing_required", { cause: String(cause) }, cause);
    }
    const features = wishes.compressors.map(({ name }) => name);
    const seal = this.agreement && { sealKeyId: this.agreement.sealKeyId, sealEnc: this.agreement.sealEnc };
    this.helloReq = schemaCodec(HelloReqSchema).encode({ version: PROTOCOL_VERSION, features, ...seal });
  }

  /** Whether the login must wait for the server's hello, to be sealed. */
  get sealing(): boolean {
    return this.agreement !== undefined;
  }

  /** Takes the server's hello. It returns false if sealing was asked for and the server does not seal. */
  settle(hello: HelloRsp, body: Uint8Array): boolean {
    this.compressor = this.wishes.compressors.find(({ name }) => hello.features.includes(name));
    if (this.agreement && hello.sealNonce.length === 0) return false;
    this.keys = this.agreement?.finish(this.helloReq, body);
    return true;
  }

  /** Seals a message that is marked so. */
  seal<P extends Packet>(message: P): P {
    if (!message.sealed) return message;
    if (!this.keys) throw failure("sealing_required");
    return { ...message, body: this.keys.seal(message) };
  }

  /** Opens a message that is marked as sealed, and keeps the mark; or returns undefined. */
  open(message: Packet): Packet | undefined {
    if (!message.sealed) return message;
    const body = this.keys?.open(message);
    return body && { ...message, body };
  }

  /** Returns the body of a `LoginRsp` or `LaneRsp`, which is sealed if and only if the session is; or throws. */
  openSecret(message: Packet): Uint8Array {
    if (this.sealing && !message.sealed) throw failure("sealing_required");
    const opened = this.open(message);
    if (!opened) throw failure("bad_seal");
    return opened.body;
  }
}
