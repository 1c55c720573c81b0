let declared = 0;

/** Records that the game includes a schema of this version. Generated code calls it. */
export function declareVersion(version: number): void {
  declared = Math.max(declared, version);
}

/** The highest version that was declared, or 0. */
export function schemaVersion(): number {
  return declared;
}
