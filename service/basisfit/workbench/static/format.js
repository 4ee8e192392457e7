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

/** Rounded at the second significant digit of its standard error, and in the same notation, so that digits line up. */
export function measured(value, error) {
  if (!value || !error) return significant(value, 6);
  const place = exponentOf(error, 2) - 1;
  const steps = Math.round(value / 10 ** place);
  const digits = exponentOf(steps, MOST_DIGITS) + 1;
  if (digits > MOST_DIGITS) return significant(value, MOST_DIGITS);
  if (place >= -7 && place <= 3) return minus((steps * 10 ** place).toFixed(Math.max(-place, 0)));
  return digits > 5 ? significant(value, digits) : minus((steps / 10).toFixed(1)) + power(place + 1);
}

export const uncertainty = (error) => measured(error, error);

export const plusMinus = (value, error) => measured(value, error) + (error ? ` ± ${uncertainty(error)}` : "");

export const interval = (lower, upper, error) =>
  Number.isFinite(lower) ? `${measured(lower, error)} to ${measured(upper, error)}` : ABSENT;

export const probability = (value) => (Number.isFinite(value) && value < 1e-4 ? "< 0.0001" : significant(value, 2));

/** Keeps the nines of a value near 1, so that a good fit does not print as a perfect one. */
export const share = (value) => (value > 0.999 && value < 1 ? measured(value, 1 - value) : significant(value));
