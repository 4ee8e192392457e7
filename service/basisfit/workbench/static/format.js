// Numbers as a report would print them.

export const ABSENT = "–";
const MOST_DIGITS = 15;

const exponentOf = (value, digits) => Number(value.toExponential(digits - 1).split("e")[1]);
const minus = (text) => text.replace("-", "−");
const power = (exponent) => ` × 10${[...String(exponent)].map((sign) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[sign] ?? "⁻").join("")}`;

export const count = (value) => value.toLocaleString("en-US");

/** With that many significant digits, trailing zeros included. */
export function significant(value, digits = 4) {
  if (value === null || value === undefined) return ABSENT;
  if (value === 0) return "0";
  const exponent = exponentOf(value, digits);
  const [mantissa] = value.toExponential(digits - 1).split("e");
  if (exponent < -4 || exponent >= Math.max(digits, 5)) return minus(mantissa) + power(exponent);
  return minus(Number(`${mantissa}e${exponent}`).toFixed(Math.max(digits - 1 - exponent, 0)));
}

export const uncertainty = (error) => significant(error, 2);

/** Rounded at the second significant digit of its standard error. */
export function measured(value, error) {
  if (!value || !error) return significant(value, 6);
  const place = exponentOf(error, 2) - 1;
  const rounded = Math.round(value / 10 ** place) * 10 ** place;
  if (rounded === 0) return place < 0 && place > -7 ? (0).toFixed(-place) : "0";
  return significant(rounded, Math.min(exponentOf(rounded, MOST_DIGITS) - place + 1, MOST_DIGITS));
}

export const plusMinus = (value, error) => measured(value, error) + (error ? ` ± ${uncertainty(error)}` : "");

export const interval = (lower, upper, error) =>
  Number.isFinite(lower) ? `${measured(lower, error)} to ${measured(upper, error)}` : ABSENT;

export const probability = (value) => (Number.isFinite(value) && value < 1e-4 ? "< 0.0001" : significant(value, 2));

/** Keeps the nines of a value near 1, so that a good fit does not print as a perfect one. */
export const share = (value) => (value > 0.999 && value < 1 ? measured(value, 1 - value) : significant(value));
