export const nameOf = (item) => item.name || item.floating_ip_address || item.id.slice(0, 8);
export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const clock = (time) => new Date(time).toISOString().slice(11, 19);
export const dateTime = (time) => `${new Date(time).toISOString().slice(0, 10)} ${clock(time)} UTC`;

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800
    ? `${Math.round(seconds / 3600)} h`
    : `${Math.round(seconds / 86400)} days`;
}

export function bytes(number) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, number)) / 3));
  return `${Number((number / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** Any value of the API, with a line for each item. */
export function plain(value, separator = "\n") {
  if (value === null || typeof value !== "object") return String(value ?? "");
  if (Array.isArray(value)) return value.map((item) => plain(item, ", ")).join(separator);
  return Object.entries(value)
    .map(([key, item]) => `${key}: ${plain(item, ", ")}`)
    .join(separator);
}
