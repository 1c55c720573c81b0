import { Codes } from "./gen/reasons_evenstep.js";

export { Codes };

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

  /** Whether this is that error of a generated table. */
  is(entry: { readonly code: number }): boolean {
    return this.code === entry.code;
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
