import { SimError } from "./errors.js";
import { decodeText } from "./reader.js";
import { wasi } from "./wasi.js";

const ABI_VERSION = 1;
const REPLY_HEADER = 8;
const MIN_RESERVE = 4096;
/** Characters of what a module printed that go into the error of its crash. */
const MAX_PRINTED = 1024;
const NOTHING = new Uint8Array(0);

/** A running module, spoken to as docs/webassembly.md specifies. */
export class Instance {
  private exports: WebAssembly.Exports = {};
  private stopped: SimError | undefined;
  private printed = "";
  private at = 0;
  private room = 0;

  /** `module` is a WebAssembly.Module, a type that only the DOM's declarations have. */
  static async start(module: object): Promise<Instance> {
    const instance = new Instance();
    const print = (text: string) => (instance.printed = (instance.printed + text).slice(0, MAX_PRINTED));
    try {
      instance.exports = (await WebAssembly.instantiate(module, wasi(module, () => instance.memory(), print))).exports;
    } catch (cause) {
      throw new SimError("load", `cannot start the module: ${String(cause)}`, cause);
    }
    if (!instance.has("evenstep_abi")) throw new SimError("load", "the module does not come from `evenstep build`");
    instance.invoke("_initialize", 0);
    const version = instance.invoke("evenstep_abi", 0);
    if (version !== ABI_VERSION) {
      throw new SimError("load", `the module speaks version ${version} of the ABI, and this SDK knows up to ${ABI_VERSION}`);
    }
    return instance;
  }

  has(name: string): boolean {
    return typeof this.exports[name] === "function";
  }

  /** Calls an export. The reply is the module's memory, valid until the next call. */
  call(name: `evenstep_${string}`, request: Uint8Array = NOTHING): Uint8Array {
    if (this.stopped) throw this.stopped;
    if (request.length > this.room) {
      this.room = Math.max(request.length + (request.length >>> 2), MIN_RESERVE);
      this.at = this.invoke("evenstep_reserve", this.room);
    }
    this.bytes(this.at, request.length).set(request);
    const at = this.invoke(name, request.length);
    const header = new DataView(this.bytes(at, REPLY_HEADER).buffer, at);
    const reply = this.bytes(at + REPLY_HEADER, header.getUint32(4, true));
    if (header.getUint32(0, true) !== 0) throw new SimError("refused", decodeText(reply));
    return reply;
  }

  /** Lets go of the module's memory, and returns the first reason to. */
  stop(reason: SimError): SimError {
    this.exports = {};
    return (this.stopped ??= reason);
  }

  /** Any call may grow the memory, which replaces this buffer. */
  private memory(): ArrayBuffer {
    return (this.exports.memory as WebAssembly.Memory).buffer;
  }

  private bytes(at: number, size: number): Uint8Array {
    const memory = this.memory();
    if (at + size > memory.byteLength) throw this.stop(new SimError("crashed", "the module points outside its memory"));
    return new Uint8Array(memory, at, size);
  }

  private invoke(name: string, argument: number): number {
    if (!this.has(name)) throw new SimError("load", `the module does not export ${name}; build it again`);
    this.printed = "";
    try {
      return (this.exports[name] as (argument: number) => number)(argument) >>> 0;
    } catch (cause) {
      const printed = this.printed === "" ? "" : `; it printed: ${this.printed.trim()}`;
      throw this.stop(new SimError("crashed", `the module crashed in ${name}: ${String(cause)}${printed}`, cause));
    }
  }
}
