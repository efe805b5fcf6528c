// These functions write numbers and times for people.

const wholeFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const shortFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const percentFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

export const whole = (n) => wholeFormat.format(n);
export const counted = (n, noun) => `${whole(n)} ${noun}${Number(n) === 1 ? "" : "s"}`;

// An expiry can lie beyond the last date that JavaScript has.
export function moment(milliseconds) {
  const date = new Date(Number(milliseconds));
  return Number.isNaN(date.getTime()) ? "in the far future" : timeFormat.format(date);
}

// bytes counts in powers of 1,024, as the settings do.
export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  return `${(n / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function latency(seconds) {
  if (seconds === Infinity) return "over 100 s";
  return seconds >= 0.995 ? `${shortFormat.format(seconds)} s` : `${shortFormat.format(1000 * seconds)} ms`;
}

export function duration(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} days`;
}

// topPercent rounds up to three digits, so that it never flatters a player. Integers keep it exact.
export function topPercent(rank, total) {
  let scale = 1n;
  while (100n * BigInt(rank) * scale < 100n * BigInt(total)) scale *= 10n;
  const digits = (100n * BigInt(rank) * scale + BigInt(total) - 1n) / BigInt(total);
  return `${percentFormat.format(Number(digits) / Number(scale))}%`;
}

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}${/[.!?]$/.test(text) ? "" : "."}`;
