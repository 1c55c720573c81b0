/** Evenstep's own error codes, by the part of their key after `evenstep.`. */
export const Codes = {
  unknown_message: 0x00010001,
  bad_body: 0x00010002,
  too_large: 0x00010003,
  bad_frame: 0x00010004,
  bad_checksum: 0x00010005,
  sequence_gap: 0x00010006,
  protocol: 0x00010007,
  version: 0x00010008,
  tls_required: 0x00010009,
  sealing_required: 0x0001000a,
  bad_seal: 0x0001000b,
  too_many_keys: 0x0001000c,
  rate_limited: 0x00020001,
  auth_failed: 0x00020002,
  replaced: 0x00020003,
  kicked: 0x00020004,
  abuse: 0x00020005,
  logged_out: 0x00020006,
  internal: 0x00030001,
  outcome_unknown: 0x00030002,
  queue_full: 0x00030003,
  no_session: 0x00030004,
  disconnected: 0x00030005,
  timeout: 0x00030006,
  too_slow: 0x00030007,
  superseded: 0x00030008,
  server_full: 0x00030009,
  shutdown: 0x0003000a,
  expired: 0x0003000b,
  no_room: 0xf0020001,
  room_full: 0xf0020002,
  room_locked: 0xf0020003,
  room_closed: 0xf0020004,
  room_exists: 0xf0020005,
  no_seat: 0xf0020006,
  too_many_seats: 0xf0020007,
  left: 0xf0020008,
  transfer_corrupt: 0xf1010001,
  transfer_cancelled: 0xf1020001,
  too_many_transfers: 0xf1020002,
  transfer_stalled: 0xf1030001,
  transfer_interrupted: 0xf1030002,
  busy: 0xf2020001,
  travelled: 0xf2020002,
  wrong_build: 0xf3010001,
  out_of_step: 0xf3020001,
  upload_refused: 0xf4020001,
} as const;

type Args = Readonly<Record<string, string>>;

/** A refusal or a failure. Show the player a text chosen by `key`; `message` is for logs. */
export class EvenstepError extends Error {
  override readonly name = "EvenstepError";

  constructor(
    /** `module << 24 | type << 16 | number`. */
    readonly code: number,
    /** Names a text that the game localises. */
    readonly key: string,
    /** Values for that text's placeholders. */
    readonly args: Args = {},
    cause?: unknown,
  ) {
    super(
      [
        `${key} (${hex(code)})`,
        ...Object.entries(args).map(([name, value]) => `${name}=${JSON.stringify(value)}`),
      ].join(" "),
      cause === undefined ? undefined : { cause },
    );
  }

  /** Whose fault it is. Only a `system` error may go away by itself. */
  get type(): "argument" | "logic" | "system" {
    const type = (this.code >>> 16) & 0xff;
    return type === 1 ? "argument" : type === 2 ? "logic" : "system";
  }
}

export function failure(name: keyof typeof Codes, args?: Args, cause?: unknown): EvenstepError {
  return new EvenstepError(Codes[name], `evenstep.${name}`, args, cause);
}

/** Converts the `Error` message of the schema, which a peer may have left out. */
export function errorFromWire(error: { code: number; key: string; args: Args } | undefined): EvenstepError {
  return error ? new EvenstepError(error.code, error.key, error.args) : failure("internal");
}

/** Writes an id or a code as schemas and the server's logs do. */
export function hex(id: number): string {
  return `0x${id.toString(16).toUpperCase().padStart(8, "0")}`;
}
