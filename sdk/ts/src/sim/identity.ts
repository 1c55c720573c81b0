import type { Identity } from "./simulation.js";

export function sameIdentity(a: Identity, b: Identity): boolean {
  return a.name === b.name && a.version === b.version && a.kit === b.kit && a.layout === b.layout && a.assets === b.assets;
}

export function identityText({ name, version, kit, layout, assets }: Identity): string {
  const hex = (hash: bigint) => hash.toString(16).padStart(16, "0");
  return `${JSON.stringify(name)} version ${JSON.stringify(version)} (kit ${kit}, layout ${hex(layout)}, assets ${hex(assets)})`;
}
