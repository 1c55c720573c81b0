import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { SimError } from "./errors.js";
import { stale, type Game } from "./game.js";
import { Instance } from "./instance.js";
import { Machine, type Setup } from "./machine.js";
import { Reader } from "./reader.js";

/** A module's bytes, or a URL to fetch them from. */
export type ModuleSource = Uint8Array | ArrayBuffer | string | { readonly href: string };

export interface LoadOptions {
  /** The module's SHA-256 in hex. Any other bytes are refused before they run. */
  sha256?: string;
}

/** Two machines stay in step only if theirs are equal. */
export interface Identity {
  readonly name: string;
  readonly version: string;
  readonly kit: number;
  readonly layout: bigint;
  readonly assets: bigint;
}

const DESCRIPTION_VERSION = 1;

/** A module, compiled once for any number of matches. */
export class Simulation<State, Input, Event> {
  readonly identity: Identity;
  /** @internal */
  readonly game: Game<State, Input, Event>;

  private constructor(
    game: Game<State, Input, Event>,
    private readonly module: object,
    /** The instance that described the game, which the first match takes. */
    private spare: Instance | undefined,
    description: Uint8Array,
  ) {
    this.game = game;
    const r = new Reader(description);
    const version = r.uint8();
    if (version !== DESCRIPTION_VERSION) throw new SimError("load", `the module's description is in version ${version}`);
    this.identity = { name: r.string(), version: r.string(), kit: r.uint32(), layout: r.uint64(), assets: r.uint64() };
    if (this.identity.name !== game.name) throw stale(game, `the module is the game "${this.identity.name}"`);
    if (this.identity.layout !== game.layout) throw stale(game, "the module has other fields in its state, input or events");
  }

  /** Compiles a module from `evenstep build`, and checks that `game` was generated for it. */
  static async load<S, I, E>(source: ModuleSource, game: Game<S, I, E>, options: LoadOptions = {}): Promise<Simulation<S, I, E>> {
    const module = await compile(source, options).catch((cause: unknown) => {
      throw new SimError("load", `cannot load the module: ${cause instanceof Error ? cause.message : String(cause)}`, cause);
    });
    const instance = await Instance.start(module);
    return new Simulation(game, module, instance, instance.call("evenstep_describe"));
  }

  /** Starts a match. */
  async open(setup: Setup): Promise<Machine<State, Input, Event>> {
    return new Machine(this.game, await this.instantiate(), setup);
  }

  /** @internal An instance that nothing else uses. */
  async instantiate(): Promise<Instance> {
    const { spare } = this;
    this.spare = undefined;
    return spare ?? Instance.start(this.module);
  }
}

async function compile(source: ModuleSource, options: LoadOptions): Promise<WebAssembly.Module> {
  const bytes = new Uint8Array(typeof source === "string" ? await get(source) : "href" in source ? await get(source.href) : source);
  if (options.sha256 !== undefined && bytesToHex(sha256(bytes)) !== options.sha256.toLowerCase()) {
    throw new Error(`its SHA-256 is not ${options.sha256}`);
  }
  return WebAssembly.compile(bytes);
}

async function get(url: string): Promise<ArrayBuffer> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} answered with status ${response.status}`);
  return response.arrayBuffer();
}
