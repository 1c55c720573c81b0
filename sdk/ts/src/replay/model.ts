import type { Command } from "../sim/machine.js";
import { Coder, SETS, mix } from "./coder.js";

const Field = { changed: 0, presence: 1, byteChanged: 2, byte: 3, more: 4, player: 5, kind: 6, slot: 7, argChanged: 8, argLength: 9, argSign: 10, argBits: 11 };
const [KINDS_KEPT, ARGS, MAX_COMMANDS] = [4, 4, 1 << 16];

class Sender {
  kind = 0;
  slot = 0;
  tick = 0;
  readonly args = new BigInt64Array(KINDS_KEPT * ARGS);
  readonly steps = new BigInt64Array(KINDS_KEPT * ARGS);
}

/** Decodes each tick from those before it, by the table in docs/replays.md. */
export class Model {
  readonly coder = new Coder();
  /** Of the tick last decoded. */
  readonly held: Uint8Array;
  readonly presence: Uint8Array;
  commands: Required<Command>[] = [];
  private readonly steps: Uint8Array;
  private readonly changes: Uint8Array;
  /** By player + 1. */
  private readonly senders: Sender[];
  private first = 0;
  private final = 0;

  constructor(
    private readonly players: number,
    private readonly size: number,
  ) {
    this.held = new Uint8Array(players * size);
    this.steps = new Uint8Array(players * size);
    this.presence = new Uint8Array(players);
    this.changes = new Uint8Array(players);
    this.senders = Array.from({ length: players + 1 }, () => new Sender());
  }

  tick(number: number): void {
    for (let p = 0; p < this.players; p++) this.player(p);
    const commands: Required<Command>[] = [];
    let before = 0;
    for (let n = 0; this.coder.flag(Field.more, n, before, mix(n, this.commands.length)); n++) {
      const who = this.coder.bits(32 - Math.clz32(this.players), Field.player, before, mix(before, this.first), mix(before, this.final));
      const sender = this.senders[who];
      if (!sender || n === MAX_COMMANDS) throw new RangeError("the inputs do not decode");
      commands.push(this.command(number, who, sender));
      before = who + 1;
    }
    this.commands = commands;
    if (commands[0]) [this.first, this.final] = [commands[0].player + 2, before];
  }

  private player(p: number): void {
    const { coder, held, steps, size } = this;
    const [start, was, recent] = [p * size, this.presence[p] ?? 0, this.changes[p] ?? 0];
    let whole = was;
    for (let i = 0; i < size; i++) whole = mix(whole, held[start + i] ?? 0);
    const changed = coder.bits(1, Field.changed, recent, (p << 2) | (recent & 3), mix(whole, recent & 1));
    this.changes[p] = (recent << 1) | changed;
    if (!changed) {
      steps.fill(0, start, start + size);
      return;
    }
    if (coder.flag(Field.presence, was, 0, 0)) this.presence[p] = coder.bits(8, Field.presence + SETS, was, 0, 0);
    for (let i = 0, beside = 0; i < size; i++) {
      const [old, y, z] = [held[start + i] ?? 0, ((steps[start + i] ?? 0) << 8) | beside, mix(whole, beside)];
      const moved = coder.flag(Field.byteChanged + i * SETS, (old << 1) | Math.min(beside, 1), y, z);
      beside = steps[start + i] = moved ? coder.bits(8, Field.byte + i * SETS, old, y, z) : 0;
      held[start + i] = old + beside;
    }
  }

  private command(tick: number, who: number, s: Sender): Required<Command> {
    const gap = Math.min(tick - s.tick, 32);
    const kind = this.coder.bits(16, Field.kind, s.kind, who, (s.kind << 8) | gap);
    const slot = this.coder.bits(8, Field.slot, kind, who, (s.slot << 8) | gap);
    [s.kind, s.slot, s.tick] = [kind, slot, tick];
    const start = (kind % KINDS_KEPT) * ARGS;
    for (let a = 0; a < ARGS; a++) {
      const old = s.args[start + a] ?? 0n;
      const step = this.step((kind * ARGS + a) * SETS, fold(old), fold(s.steps[start + a] ?? 0n), (who << 8) | gap);
      // The arrays wrap at 64 bits, as Go does.
      s.steps[start + a] = step;
      s.args[start + a] = old + step;
    }
    return { player: who - 1, slot, kind, args: [...s.args.subarray(start, start + ARGS)] };
  }

  private step(at: number, x: number, y: number, z: number): bigint {
    const { coder } = this;
    if (!coder.flag(Field.argChanged + at, x, y, z)) return 0n;
    const n = coder.bits(6, Field.argLength + at, x, y, z);
    const negative = coder.flag(Field.argSign + at, x, y, z);
    const size = (1n << BigInt(n)) | coder.wide(n, Field.argBits + at, mix(x, n), mix(y, n), n);
    return negative ? -size : size;
  }
}

function fold(value: bigint): number {
  return mix(Number(BigInt.asIntN(32, value)), Number(value >> 32n));
}
