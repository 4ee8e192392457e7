// The bias-variance view: a polynomial estimator against a known truth on [0, 1].

import { post } from "./api.js";
import { card, find, labelled, note } from "./dom.js";
import { choice, incomplete, nodesOf, readFields } from "./fields.js";
import { plusMinus, significant } from "./format.js";
import { latest } from "./latest.js";
import { notices } from "./notices.js";
import { band, dottedLine, line, plot, rule } from "./plot.js";
import { slider } from "./slider.js";

const TRUTHS = {
  "Sine wave": { basis: [{ kind: "fourier", periods: [1] }], coefficients: [0, 0, 1] },
  "Straight line": { basis: [{ kind: "polynomial", degree: 1 }], coefficients: [-1, 2] },
  Cubic: { basis: [{ kind: "polynomial", degree: 3 }], coefficients: [-1, 11, -27, 18] },
  "Narrow peak": { basis: [{ kind: "gaussian", centers: [0.5], width: 0.1 }], coefficients: [0, 2] },
  Step: { basis: [{ kind: "bspline", degree: 0, knots: [0.5] }], coefficients: [-1, 2] },
};
const MOST_DEGREE = 14;
const DEGREES = [...Array(MOST_DEGREE + 1).keys()];
const POINTS = Array.from({ length: 200 }, (_, index) => index / 199);
const ROWS = [3, 4, 6, 8, 10, 12, 15, 20, 30, 50, 75, 100, 200, 500, 1000];
const LAMBDAS = Array.from({ length: 19 }, (_, index) => 10 ** (index / 2 - 6));

// For each setting: its name, its axis, and the values that can be fitted with the other settings.
const SWEEPS = {
  degree: ["Degree", "linear", ({ rows, penalty }) => DEGREES.slice(penalty ? 1 : 0, rows)],
  lambda: ["λ", "log", () => LAMBDAS],
  rows: ["Points", "log", ({ degree }) => ROWS.filter((rows) => rows > degree)],
};
const PARTS = [
  ["bias_squared", "Bias²", "second"],
  ["variance", "Variance", "third"],
  ["noise", "Noise σ²", "edge"],
  ["total", "Total error", "accent"],
  ["training_error", "Training error", "muted"],
];

const view = find("#bias-variance-view");
const experiment = {
  truth: choice(
    "Truth",
    Object.keys(TRUTHS).map((name) => [name, name]),
  ),
  sigma: slider("Noise σ", { min: 0.01, max: 10, value: 0.3, logarithmic: true }),
  rows: slider("Points", { min: 3, max: 200, value: 20 }),
};
const estimator = {
  degree: slider("Degree", { min: 0, max: MOST_DEGREE, value: 3 }),
  penalty: choice("Penalty", [
    [undefined, "None"],
    ["ridge", "Ridge"],
    ["lasso", "LASSO"],
  ]),
  lambda: slider("λ", { min: LAMBDAS[0], max: LAMBDAS.at(-1), value: 0.1, logarithmic: true }),
};
const over = choice(
  "Against",
  Object.entries(SWEEPS).map(([name, [label]]) => [name, label]),
);

function readStudy() {
  const settings = readFields({ ...experiment, ...estimator, over }, "#");
  const { truth, sigma, rows, degree, penalty, lambda } = settings;
  if (penalty && degree === 0) throw incomplete("#/degree", "A penalty needs a degree of 1 or more.");
  if (!penalty && degree >= rows)
    throw incomplete("#/degree", `Degree ${degree} needs at least ${degree + 1} points, or a penalty.`);
  const current = settings[settings.over];
  const values = [...new Set([...SWEEPS[settings.over][2](settings), current])].sort((a, b) => a - b);
  const request = {
    grid: { start: 0, stop: 1, count: rows },
    basis: [{ kind: "polynomial", family: "legendre", degree }],
    regularizer: penalty && { kind: penalty, lambda },
    sigma,
    truth: TRUTHS[truth],
    evaluate: { data: { x: POINTS } },
    sweep: { over: settings.over, values },
  };
  return { request, current };
}

function errorPlot({ request: { sweep, sigma }, results, current }) {
  const [title, type] = SWEEPS[sweep.over];
  const traces = PARTS.map(([part, name, tint]) => {
    const values = results.map((result) => result[part]);
    const isGuide = part === "noise" || part === "training_error";
    return isGuide
      ? line(name, sweep.values, values, tint, { width: 1.5, dash: part === "noise" ? "solid" : "dash" })
      : dottedLine(name, sweep.values, values, tint);
  });
  // The bias of a model that holds the truth is rounding error, and would stretch the axis over 30 decades.
  const top = Math.log10(Math.max(...results.map(({ total }) => total)));
  return {
    traces,
    caption:
      "Total error = bias² + variance + noise: the expected squared error in predicting a new reading. The figures below are those at the dotted line.",
    x: { title, type },
    y: { title: "Mean squared error", type: "log", ...(sigma && { range: [2 * Math.log10(sigma) - 3, top + 0.2] }) },
    showlegend: true,
    shapes: [rule(current)],
  };
}

function averagePlot(truth, { mean, pointwise_variance: variances }) {
  const edge = (sign) => mean.map((value, point) => value + sign * Math.sqrt(variances[point]));
  return {
    traces: [
      band("± one standard deviation", POINTS, { lower: edge(-1), upper: edge(1) }, "33"),
      line("Average fit", POINTS, mean, "accent"),
      line("Truth", POINTS, truth, "ink", { dash: "dash", width: 1.5 }),
    ],
    caption:
      "Over endless repeats of the experiment. The gap to the truth is the bias, and the band shows the variance.",
    x: { title: "x" },
    y: { title: "y" },
    showlegend: true,
  };
}

const drawErrors = plot(find("#error-plot"), "Bias and variance");
const drawAverage = plot(find("#average-plot"), "The average fit");
const run = latest(view);
const { showWarnings, showProblem } = notices(view, study);

function show(answer) {
  const result = answer.results.find(({ value }) => value === answer.current);
  const print = (part) =>
    part === "total" && result.total_standard_error
      ? plusMinus(result.total, result.total_standard_error)
      : significant(result[part], 3);
  const method = result.method === "exact" ? "Exact" : "Simulated";
  find("#error-parts").replaceChildren(
    ...labelled([...PARTS.map(([part, name]) => [name, print(part)]), ["Method", method]]),
  );
  showWarnings(answer.warnings);
  drawErrors(() => errorPlot(answer));
  drawAverage(() => averagePlot(answer.truth, result));
}

function fail(problem) {
  find("#error-parts").replaceChildren();
  drawErrors();
  drawAverage();
  showProblem(problem);
}

export function study(event) {
  // There is no λ to vary without a penalty, so whichever of the two controls was not just set gives way.
  if (over.read() === "lambda" && !estimator.penalty.read()) {
    if (event?.target === over.input) estimator.penalty.input.value = "ridge";
    else over.input.value = "degree";
  }
  estimator.lambda.node.hidden = !estimator.penalty.read();
  const ask = async (signal) => {
    const asked = readStudy();
    return { ...asked, ...(await post("bias-variance", asked.request, { signal })) };
  };
  run(ask, show, fail, event);
}

const estimatorCard = card("Estimator", note("A Legendre polynomial, fitted by least squares."), ...nodesOf(estimator));
estimatorCard.dataset.pointer = "#/basis";
find("aside", view).append(
  card("Experiment", note("Evenly spaced readings of a known function, with normal noise."), ...nodesOf(experiment)),
  estimatorCard,
  card("Plot", over.node),
);
find("aside", view).addEventListener("input", study);
