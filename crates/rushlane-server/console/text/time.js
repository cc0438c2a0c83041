// Times as text. Each has its date and its offset from UTC.

import { t } from "./language.js";

export const LOCAL_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();
let serverAheadMs = 0;

/**
 * Sales start and end by the store's clock, which may differ from the browser's.
 * @param {string} now
 */
export function noteServerTime(now) {
  serverAheadMs = Date.parse(now) - Date.now();
}

/** @param {string} time */
export function isPast(time) {
  return Date.parse(time) <= Date.now() + serverAheadMs;
}

/**
 * @param {string | number} time
 * @param {string} timeZone
 */
function partsOf(time, timeZone) {
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat("en", {
      timeZone,
      year: "numeric",
      month: "2-digit",
      day: "2-digit",
      hour: "2-digit",
      minute: "2-digit",
      second: "2-digit",
      hourCycle: "h23",
      timeZoneName: "shortOffset",
    });
  formats.set(timeZone, format);
  const part = Object.fromEntries(format.formatToParts(new Date(time)).map(({ type, value }) => [type, value]));
  return {
    date: `${part.year}-${part.month}-${part.day}`,
    clock: `${part.hour}:${part.minute}:${part.second}`,
    zone: part.timeZoneName?.replace(/^GMT(\+0$)?/, "UTC"),
  };
}

/**
 * Such as `2026-11-11 00:00:00 UTC+8`.
 * @param {string | number} time
 * @param {string} [timeZone]
 */
export function dateTime(time, timeZone = LOCAL_ZONE) {
  const { date, clock, zone } = partsOf(time, timeZone);
  return `${date} ${clock} ${zone}`;
}

/**
 * The value of a `datetime-local` input.
 * @param {string} time
 */
export function localInput(time) {
  const { date, clock } = partsOf(time, LOCAL_ZONE);
  return `${date}T${clock}`;
}

/** @param {string} name */
export function isTimeZone(name) {
  try {
    return Boolean(partsOf(0, name));
  } catch {
    return false;
  }
}

/**
 * Such as `1 h 30 min`.
 * @param {number} seconds
 */
export function duration(seconds) {
  const whole = Math.round(seconds);
  const [days, hours, minutes] = [whole / 86_400, (whole / 3600) % 24, (whole / 60) % 60].map(Math.floor);
  const parts = [
    days && t("{days} d", { days }),
    hours && t("{hours} h", { hours }),
    minutes && t("{minutes} min", { minutes }),
    (whole % 60 || !whole) && t("{seconds} s", { seconds: whole % 60 }),
  ];
  return parts.filter(Boolean).join(" ");
}
