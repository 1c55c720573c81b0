// The client without a platform: `dial` and `clock` must be given. The other entry points add them.

export { BitReader, BitWriter, roundCoord, type Axis } from "./bits.js";
export type { Compressor } from "./bodies/compression.js";
export type { Sealing } from "./bodies/terms.js";
export { zlib } from "./bodies/zlib.js";
export type { Download } from "./bulk/download.js";
export type { BlobLike, Source } from "./bulk/source.js";
export type { TransferOptions } from "./bulk/upload.js";
export type { CallOptions } from "./calls.js";
export { Client, type ClientOptions, type JoinOptions, type RoomInfo, type RoomOptions } from "./client.js";
export { jsonCodec, rawCodec, type Codec } from "./codec.js";
export { Codes, EvenstepError } from "./errors.js";
export type { Events, State } from "./events.js";
export { defineNotify, defineRequest, defineView } from "./message.js";
export type { Args, MessageOptions, NotifyType, RequestType, ViewType } from "./message.js";
export type { Clock, DatagramSocket, Dial, DialDatagrams, Platform, Socket, SocketEvents, Storage, WakeSignal } from "./platform/platform.js";
export type { DropReason, Quality } from "./quality.js";
export { declareVersion } from "./version.js";
export type { Seat } from "./seat.js";
