// The API counts times in a unit from an origin. Plots and people want dates.

export const UNITS = {
  s: { name: "seconds", milliseconds: 1e3 },
  min: { name: "minutes", milliseconds: 6e4 },
  h: { name: "hours", milliseconds: 36e5 },
  d: { name: "days", milliseconds: 864e5 },
  year: { name: "years", milliseconds: 365.25 * 864e5 },
};

/** The largest unit that the times span a few of. */
export function unitFor(times) {
  const moments = times.filter(Boolean).map(Date.parse);
  const span = Math.max(...moments) - Math.min(...moments);
  return Object.keys(UNITS).findLast((unit) => span >= 3 * UNITS[unit].milliseconds) ?? "s";
}

export const dateOf = (value, { origin, unit }) =>
  new Date(Math.round(Date.parse(origin) + value * UNITS[unit].milliseconds)).toISOString();

export const readable = (date) => date.replace("T", " ").replace(/(\.000)?Z$/, " UTC");

export const counting = ({ origin, unit }) => `${UNITS[unit].name} from ${readable(origin)}`;
