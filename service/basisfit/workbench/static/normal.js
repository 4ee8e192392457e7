// Where the points of a normal quantile plot go along its axis. No reported figure depends on this.

/** Abramowitz and Stegun 26.2.23. Its error, under 0.00045, is far less than a pixel. */
function quantile(probability) {
  const t = Math.sqrt(-2 * Math.log(Math.min(probability, 1 - probability)));
  const z = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
  return probability < 0.5 ? -z : z;
}

/** At Blom's plotting positions. */
export const normalScores = (count) =>
  Array.from({ length: count }, (_, index) => quantile((index + 0.625) / (count + 0.25)));
