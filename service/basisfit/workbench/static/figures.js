// The numbers of a fit, with a word on what they mean.

import { LEVEL } from "./api.js";
import { element, find, grid, labelled, note } from "./dom.js";
import {
  ABSENT,
  count,
  interval,
  measured,
  plusMinus,
  probability,
  share,
  significant,
  uncertainty,
} from "./format.js";
import { counting } from "./time.js";

const COVARIANCES = {
  classical: "Least squares attains it.",
  hc3: "These standard errors allow for unequal variance, which the bound does not.",
  hac: "These standard errors allow for correlated noise, which the bound does not.",
  bootstrap: "These standard errors come from simulated repeats.",
  sampling: "Ridge can go below it, because it is biased.",
};

/** Hovering shows every digit. */
const exact = (value, text) => element("span", { title: value ?? "" }, text);

function coefficientTable(fit) {
  const { terms, coefficients, standard_errors: errors, crlb, intervals, p_values: pValues } = fit;
  const refit = fit.regularization?.refit;
  const refitted = (term) => {
    const index = refit.terms.indexOf(terms[term]);
    return index < 0 ? ABSENT : plusMinus(refit.coefficients[index], refit.standard_errors?.[index]);
  };
  const columns = [
    ["Term", (term) => terms[term]],
    [
      "Estimate",
      (term) => exact(coefficients[term], measured(coefficients[term], (errors ?? crlb?.standard_errors)?.[term])),
    ],
    ["Standard error", (term) => exact(errors?.[term], uncertainty(errors?.[term]))],
    ["CRLB", (term) => exact(crlb?.standard_errors[term], uncertainty(crlb?.standard_errors[term]))],
    intervals && [`${LEVEL} interval`, (term) => interval(intervals.lower[term], intervals.upper[term], errors[term])],
    pValues && ["p", (term) => probability(pValues[term])],
    refit && ["Refit without penalty", refitted],
  ].filter(Boolean);
  return grid(
    columns.map(([heading]) => heading),
    terms.map((_, term) => columns.map(([, cell]) => cell(term))),
  );
}

const sinusoidTable = (sinusoids) =>
  grid(
    ["Frequency", "Amplitude", "Phase (rad)"],
    sinusoids.map((wave) => [
      significant(wave.frequency, 6),
      plusMinus(wave.amplitude, wave.amplitude_standard_error),
      plusMinus(wave.phase, wave.phase_standard_error),
    ]),
  );

function explanation({ crlb, covariance_kind: kind, time, model }) {
  const centred = model.basis.filter((basis) => basis.kind === "polynomial" && (basis.center || basis.scale !== 1));
  return [
    time && `Time counts ${counting(time)}.`,
    ...centred.map(({ inputs, center, scale }) => {
      const shifted = `${inputs[0]} ${center < 0 ? "+" : "−"} ${Math.abs(center)}`;
      return `The polynomial is in ${scale === 1 ? shifted : `(${shifted}) / ${scale}`}.`;
    }),
    crlb &&
      `The CRLB is the least standard error of any unbiased estimate${crlb.plug_in ? ", at the estimated noise" : ""}.`,
    crlb && COVARIANCES[kind],
    "The downloads hold every digit.",
  ]
    .filter(Boolean)
    .join(" ");
}

function statistics({ statistics, noise, regularization, model }) {
  const sigma = model.noise === "weights" ? "σ at weight 1" : "σ";
  const optional = (value, print = significant) => value !== null && value !== undefined && print(value);
  return labelled([
    ["Rows fitted", count(statistics.rows)],
    [
      `${sigma}, ${noise.estimated ? "estimated" : "stated"}`,
      model.noise !== "per_point" && significant(noise.sigma, 3),
    ],
    ["Degrees of freedom", count(Number(noise.dof.toFixed(1)))],
    ["χ²", optional(noise.chi2)],
    ["p of χ²", optional(noise.chi2_p_value, probability)],
    ["ρ", optional(noise.rho, share)],
    [model.intercept ? "R²" : "R² (no intercept)", optional(statistics.r_squared, share)],
    ["RMS residual", significant(statistics.rmse, 3)],
    ["AICc", optional(statistics.aicc, (value) => measured(value, 1))],
    ["λ", regularization?.lambda && significant(regularization.lambda)],
  ]);
}

function verdict({ conditioning: { scaled, rank }, terms }) {
  if (rank < terms.length)
    return ["Dependent terms.", `The data determine only ${rank} combinations of the ${terms.length} terms.`];
  if (scaled === null || scaled > 1e7)
    return [
      "Ill-conditioned.",
      "The terms are so alike that even unrounded coefficients may not redraw the curve. Predict from the model instead.",
    ];
  if (scaled > 100)
    return [
      "The terms overlap.",
      "Their coefficients trade off against each other, so rounded ones may not redraw the curve. A centre or an orthogonal family helps a polynomial.",
    ];
  return ["Well conditioned.", "The data tell the terms apart."];
}

function conditioning(fit) {
  const [word, meaning] = verdict(fit);
  const rows = [
    ["scaled", "Scaled: how alike the terms are, whatever their units"],
    ["design", "Design matrix: the same, with their units"],
    ["gram", "Gram matrix: its square, which the normal equations would face"],
    ["solved", "Solved: the matrix that was actually factored"],
  ].map(([name, label]) => [label, fit.conditioning[name] === null ? "∞" : significant(fit.conditioning[name], 3)]);
  return [element("p", {}, element("strong", {}, word), ` ${meaning}`), grid(["Condition number", "1 is best"], rows)];
}

export function showFigures(fit) {
  const sinusoids = fit.sinusoids?.length ? [sinusoidTable(fit.sinusoids)] : [];
  find("#coefficients").replaceChildren(coefficientTable(fit), ...sinusoids, note(explanation(fit)));
  find("#statistics").replaceChildren(...statistics(fit));
  find("#conditioning").replaceChildren(...conditioning(fit));
}
