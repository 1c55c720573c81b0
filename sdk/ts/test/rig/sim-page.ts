// Plays the inputs of internal/zoo/trace on the zoo's module, in Node or in a page.

import { SERVER, Simulation, type ModuleSource, type Setup, type Tick } from "@evenstep/client/sim";
import { game, type Input } from "../gen/zoo_evenstep.js";

export const setup: Setup = { seed: 2n ** 63n + 5n, players: 2, data: new TextEncoder().encode("动物园") };

export function held(n: number): Input {
  const aim = ((n - 9) * Math.PI) / 32;
  return { aim, speed: (5 - n) / 8, stick: [n - 100, 1], fire: n % 2 === 0, keys: Uint8Array.of(n), bet: { amount: 4e9 } };
}

export function tick(n: number): Tick<Input> {
  return {
    number: n,
    players: [
      { held: held(n), joined: n === 0 },
      { away: true, left: n === 1, vacant: n > 0 },
    ],
    commands: [{ player: SERVER, slot: 2, kind: 7, args: [-n, 2n ** 60n] }],
  };
}

/** Before each tick it mispredicts, and rolls back by a snapshot or by an encoding. */
export async function trace(source: ModuleSource): Promise<string[]> {
  const machine = await (await Simulation.load(source, game)).open(setup);
  return Array.from({ length: 200 }, (_, n) => {
    const encoded = machine.encode();
    machine.save(n % 4);
    machine.step(tick(n + 1));
    if (n % 2) machine.load(n % 4);
    else machine.decode(encoded);
    const events = machine.step(tick(n)).map(({ id }) => [id.tick, id.hash, id.ordinal].join("/"));
    return [machine.hash(), ...events].join(" ");
  });
}
