// As much of WASI as Go's runtime needs to start. A simulation gets no files, arguments or
// environment, a clock that only counts its readings, and zeros for randomness.

import { decodeText } from "./reader.js";

const OK = 0;
const BAD_FILE = 8;
const NOT_SUPPORTED = 52;
const MILLISECOND = 1_000_000n;

type Call = (a: number, b: number, c: number, d: number) => number;

export function wasi(module: WebAssembly.Module, memory: () => ArrayBuffer, print: (text: string) => void): WebAssembly.Imports {
  let now = 0n;
  const zero = (at: number, size: number) => {
    new Uint8Array(memory(), at >>> 0, size).fill(0);
    return OK;
  };
  const none: Call = (count, size) => zero(count, 4) | zero(size, 4);
  const calls: Partial<Record<string, Call>> = {
    args_get: () => OK,
    args_sizes_get: none,
    environ_get: () => OK,
    environ_sizes_get: none,
    sched_yield: () => OK,
    random_get: zero,
    poll_oneoff: (_in, _out, _count, events) => zero(events, 4),
    clock_time_get(_clock, _precision, at) {
      new DataView(memory()).setBigUint64(at >>> 0, (now += MILLISECOND), true);
      return OK;
    },
    fd_write(_file, pieces, count, written) {
      const view = new DataView(memory());
      let total = 0;
      for (let at = pieces >>> 0; count > 0; count--, at += 8) {
        const piece = new Uint8Array(view.buffer, view.getUint32(at, true), view.getUint32(at + 4, true));
        print(decodeText(piece));
        total += piece.length;
      }
      view.setUint32(written >>> 0, total, true);
      return OK;
    },
    proc_exit(status) {
      throw new Error(`it exited with status ${status}`);
    },
  };
  const imports = WebAssembly.Module.imports(module).map(({ name }) => {
    const refuse: Call = () => (name.startsWith("fd_") ? BAD_FILE : NOT_SUPPORTED);
    return [name, calls[name] ?? refuse] as const;
  });
  return { wasi_snapshot_preview1: Object.fromEntries(imports) };
}
