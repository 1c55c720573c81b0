export function count(n: number): string {
  return n.toLocaleString("en-US");
}

export function plural(n: number, one: string, many = `${one}s`): string {
  return `${count(n)} ${n === 1 ? one : many}`;
}

/** Three digits at most, unless the whole part has more. */
export function short(n: number): string {
  return n >= 100 ? count(Math.round(n)) : String(Number(n.toPrecision(n < 1 ? 2 : 3)));
}

export function millis(ms: number): string {
  return ms >= 1000 ? `${short(ms / 1000)} s` : `${short(ms)} ms`;
}

export function bytes(n: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, n)) / 10));
  return `${short(power ? n / 1024 ** power : Math.round(n))} ${["B", "KiB", "MiB", "GiB"][power] ?? ""}`;
}

export function percent(share: number): string {
  return `${short(share * 100)}%`;
}

export function span(seconds: number): string {
  const s = Math.round(seconds);
  if (s < 120) return `${s} s`;
  if (s < 7200) return `${Math.floor(s / 60)} min`;
  return s < 172800 ? `${Math.floor(s / 3600)} h` : `${Math.floor(s / 86400)} d`;
}

/** In the browser's time zone, with the date unless it is today's. */
export function clock(time: string | number): string {
  const date = new Date(time);
  const day = (d: Date) => d.toLocaleDateString("sv-SE");
  return `${day(date) === day(new Date()) ? "" : `${day(date)} `}${date.toLocaleTimeString("en-GB")}`;
}

export function words(key: string): string {
  return key.replaceAll("_", " ");
}
