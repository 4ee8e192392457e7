// The plots of a fit.

import { LEVEL } from "./api.js";
import { CRITERIA } from "./controls.js";
import { find } from "./dom.js";
import { count, significant } from "./format.js";
import { normalScores } from "./normal.js";
import { band, colour, dots, dottedLine, line, plain, plot, rule } from "./plot.js";

const MOST_ERROR_BARS = 500;
const MOST_PATHS = 60;
const MOST_IN_LEGEND = 10;
const SETTINGS = { lambda: "λ", size: "terms kept", count: "knots or bumps" };

const errorBars = (array, tint) =>
  array && array.length <= MOST_ERROR_BARS && { error_y: { array, color: colour(tint, "99"), thickness: 1, width: 0 } };

function horizontal(table, name) {
  const type = { number: "linear", time: "date", text: "category" }[table.typeOf(name)];
  const safe = (values) => (type === "category" ? values.map((value) => value && plain(value)) : values);
  return { x: { title: table.labelOf(name), type }, values: safe(table.data[name]), safe };
}

function curveTraces(x, { mean, confidence, prediction, standard_errors: errors, isLine }) {
  if (!isLine) {
    const points = dots("Fit", x, mean, "accent");
    points.marker.symbol = "diamond-open";
    return { over: [{ ...points, ...errorBars(errors, "accent") }] };
  }
  return {
    under: [
      prediction && band(`${LEVEL} prediction`, x, prediction, "1f"),
      confidence && band(`${LEVEL} confidence`, x, confidence, "4d"),
    ],
    over: [line("Fit", x, mean, "accent")],
  };
}

/** Without a `fit`, the data alone. */
function data({ table, axis, response, fit, curve }) {
  const { x, values, safe } = horizontal(table, axis);
  const y = table.data[response];
  const { under = [], over = [] } = curve ? curveTraces(safe(curve.x), curve) : {};
  const isFitted = (row) => !fit || fit.residuals.values[row] !== null;
  const leftOut = y.map((value, row) => (isFitted(row) ? null : value));
  const sigmas = fit?.model.noise === "per_point" && table.data[fit.model.noise_column];
  const points = {
    ...dots(
      "Data",
      values,
      y.map((value, row) => (isFitted(row) ? value : null)),
      "ink",
    ),
    ...errorBars(sigmas, "ink"),
  };
  const remarks = [
    table.isSampled &&
      `The plots show ${count(y.length)} evenly spaced rows of ${count(table.rows)}, so they can miss outliers and fast changes. The fit uses all rows.`,
    curve && !curve.isLine && `The fit is drawn at each row${over[0].error_y ? ", ± one standard error" : ""}.`,
    curve?.confidence &&
      curve.isLine &&
      !curve.prediction &&
      "The noise differs from row to row, so there is no one band for new readings.",
    fit &&
      !fit.standard_errors &&
      fit.regularization?.refit &&
      "For the uncertainty of the fit, set the error bars to Bootstrap.",
  ];
  return {
    traces: [
      ...under,
      { ...points, legendrank: 1 },
      leftOut.some((value) => value !== null) && dots("Not fitted", values, leftOut, "second"),
      ...over.map((trace) => ({ ...trace, legendrank: 2 })),
    ],
    caption: remarks.filter(Boolean).join(" "),
    x,
    y: { title: table.labelOf(response) },
    showlegend: true,
    // A zoom lasts while the same columns of the same file are shown.
    uirevision: JSON.stringify([table.file.name, table.file.lastModified, axis, response]),
  };
}

function residuals({ table, axis, fit }) {
  const { x, values } = horizontal(table, axis);
  return {
    traces: [dots("Residual", values, fit.residuals.values, "accent")],
    caption: "A model that misses nothing leaves a shapeless cloud about zero.",
    x,
    y: { title: "Data − fit", zeroline: true },
  };
}

/** Where rows differ in variance or are correlated, only studentized residuals share one distribution. */
function quantiles({ fit: { influence, residuals, noise } }) {
  const sorted = (influence?.studentized ?? residuals.values).filter((value) => value !== null).sort((a, b) => a - b);
  const scores = normalScores(sorted.length);
  const ends = [scores[0], scores.at(-1)];
  const slope = influence ? 1 : noise.sigma;
  return {
    traces: [
      slope &&
        line(
          "Normal",
          ends,
          ends.map((score) => score * slope),
          "muted",
          { width: 1.5, dash: "dot" },
        ),
      dots("Residual", scores, sorted, "accent"),
    ],
    caption: "Normal noise of the size in use follows the dotted line.",
    x: { title: "Normal quantile" },
    y: { title: influence ? "Studentized residual" : "Residual" },
  };
}

/** A range that leaves out scores so poor that they would flatten the curve near its minimum. */
function nearTheBest(scores, errors) {
  const sorted = scores.filter((score) => score !== null).sort((a, b) => a - b);
  const [best, typical] = [sorted[0], sorted[Math.floor(0.75 * (sorted.length - 1))]];
  const reach = typical - best + (errors?.[scores.indexOf(best)] ?? 0);
  return reach && sorted.at(-1) > best + 10 * reach ? [best - reach, best + 3 * reach] : null;
}

function selection({ fit }) {
  if (!fit.selection) return null;
  const { over, criterion, values, scores, score_errors: errors, chosen } = fit.selection;
  const setting = SETTINGS[over] ?? over;
  const isWhole = over !== "lambda";
  const range = nearTheBest(scores, errors);
  return {
    traces: [{ ...dottedLine("Score", values, scores, "accent"), ...errorBars(errors, "accent") }],
    caption: `Lower is better. Chosen: ${setting} = ${isWhole ? chosen : significant(chosen)}.${range ? " Double-click to see the worst scores too." : ""}`,
    x: { title: setting, type: isWhole ? "linear" : "log" },
    y: { title: CRITERIA[criterion], ...(range && { range }) },
    shapes: [rule(chosen)],
  };
}

function path({ fit: { regularization, terms, model } }) {
  if (!regularization?.path) return null;
  const { lambdas, coefficients } = regularization.path;
  const indices = [...terms.keys()].slice(model.intercept ? 1 : 0);
  const traces = indices.slice(0, MOST_PATHS).map((term) => ({
    name: plain(terms[term]),
    x: lambdas,
    y: coefficients.map((row) => row[term]),
    mode: "lines",
    line: { width: 1.5, shape: regularization.proven_optimal === null ? "linear" : "hvh" },
  }));
  const shown =
    indices.length > MOST_PATHS
      ? `The first ${MOST_PATHS} of ${count(indices.length)} coefficients`
      : "Each coefficient";
  return {
    traces,
    caption: `${shown} as the penalty grows${model.intercept ? ", without the intercept" : ""}.`,
    x: { title: "λ", type: "log" },
    y: { title: "Coefficient", zeroline: true },
    showlegend: traces.length <= MOST_IN_LEGEND,
    shapes: regularization.lambda ? [rule(regularization.lambda)] : [],
  };
}

function singularValues({ fit }) {
  const values = fit.conditioning.singular_values;
  return {
    traces: [
      dottedLine(
        "Singular value",
        values.map((_, index) => index + 1),
        values,
        "accent",
      ),
    ],
    caption: "Of the design matrix, in the terms' own units. Noise is amplified most along the smallest.",
    x: { title: "Direction", dtick: Math.ceil(values.length / 10) },
    y: { title: "Singular value", type: "log" },
  };
}

const drawData = plot(find("#data-plot"), "Data and fit");
const diagnostics = [
  [plot(find("#selection-plot"), "Selection"), selection],
  [plot(find("#path-plot"), "Regularization path"), path],
  [plot(find("#residual-plot"), "Residuals"), residuals],
  [plot(find("#quantile-plot"), "Normal quantiles"), quantiles],
  [plot(find("#singular-plot"), "Singular values"), singularValues],
];

export const plotData = (table, axis, response) => drawData(() => table && data({ table, axis, response }));

export function plotFit(result) {
  drawData(() => data({ ...result, response: result.request.response }));
  for (const [draw, describe] of diagnostics) draw(() => describe(result));
}
