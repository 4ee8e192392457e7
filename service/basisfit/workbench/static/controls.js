// The controls of a fit, and the request that they stand for.

import { bases } from "./bases.js";
import { card, find } from "./dom.js";
import {
  check,
  choice,
  group,
  incomplete,
  nodesOf,
  number,
  parseNumbers,
  readFields,
  text,
  variants,
} from "./fields.js";
import { slider, sliderAt } from "./slider.js";
import { firstChoice, inputsOf } from "./table.js";
import { UNITS } from "./time.js";

export const CRITERIA = {
  aicc: "AICc",
  aic: "AIC",
  bic: "BIC",
  gcv: "GCV",
  loo: "Leave-one-out error",
  kfold: "10-fold error",
};
const CHOOSING = "[aria-pressed=true]";

function noise(table) {
  // No column is picked beforehand: any would give error bars, and the wrong one plausible ones.
  const column = (label) => () => ({
    column: choice(label, [[undefined, "Choose…"], ...table.options("number")], undefined, "Choose the column."),
  });
  return variants("Noise", {
    unknown: ["Unknown σ, estimated"],
    known: ["Known σ", () => ({ sigma: number("σ", { needed: "Enter the standard deviation of a reading." }) })],
    per_point: ["Known σ for each row", column("Column of σ")],
    weights: ["Relative weights", column("Weights")],
    ar1: ["Correlated, AR(1)", () => ({ rho: number("ρ", { placeholder: "estimated" }) })],
  });
}

const covariance = () =>
  variants("Error bars", {
    none: ["Classical"],
    hc3: ["Unequal variance (HC3)"],
    hac: ["Correlated (HAC)", () => ({ lags: number("Lags", { placeholder: "chosen" }) })],
    bootstrap: ["Bootstrap", () => ({ samples: number("Samples", { placeholder: "200" }) })],
  });

function regularizer() {
  const chosen = { choosable: true, choosing: true };
  const lambda = () => slider("λ", { min: 1e-6, max: 1e6, value: 1, logarithmic: true, ...chosen });
  // Always stated: left out, it would change with whether λ is chosen or set, and λ would change its meaning.
  const standardize = (checked = true) => check("Standardize the terms", checked, { on: true, off: false });
  const differences = () =>
    choice("Penalize", [
      [2, "Curvature"],
      [1, "Slope"],
    ]);
  const { node, read } = variants("Penalty", {
    none: ["None"],
    ridge: ["Ridge", () => ({ lambda: lambda(), standardize: standardize() })],
    smooth: ["Smoothing (spline, FIR)", () => ({ lambda: lambda(), difference_order: differences() })],
    lasso: ["LASSO", () => ({ lambda: lambda(), standardize: standardize() })],
    elastic_net: [
      "Elastic net",
      () => ({
        lambda: lambda(),
        l1_ratio: number("L1 share", { placeholder: "0.5" }),
        standardize: standardize(),
      }),
    ],
    l0: ["Best subset (L0)", () => ({ size: slider("Terms kept", { min: 0, max: 20, value: 1, ...chosen }) })],
  });
  const asRidge = (spec) => (spec?.kind === "smooth" ? { ...spec, kind: "ridge" } : spec);
  return { node, read: (pointer) => asRidge(read(pointer)) };
}

/** Fills `root` with controls that start at a straight line. */
export function controls(root, table) {
  const first = firstChoice(table);
  const x = choice("x", table.options("number", "time"), first.x);
  const unit = choice(
    "Count time in",
    Object.entries(UNITS).map(([key, { name }]) => [key, name]),
    first.unit,
  );
  const candidates = text("Candidates", { parse: parseNumbers, placeholder: "the useful range" });
  const select = group({
    criterion: choice("Criterion", [[undefined, "Default"], ...Object.entries(CRITERIA)]),
    values: candidates,
  });
  const columns = {
    response: choice("y", table.options("number"), first.y),
    missing: check("Leave out rows that lack a value", true, { on: "drop" }),
  };
  const model = {
    basis: bases(table, x.read),
    intercept: check("Add a constant (intercept)", true, { off: false }),
    rank_deficient: check("Allow dependent terms (minimum norm)", false, { on: "minimum_norm" }),
  };
  const errors = { noise: noise(table), covariance_method: covariance() };
  const penalty = { regularizer: regularizer() };
  const selectCard = card("Choosing", select.node);
  selectCard.dataset.pointer = "#/select";
  unit.node.dataset.pointer = "#/time";
  root.replaceChildren(
    card("Columns", x.node, columns.response.node, unit.node, columns.missing.node),
    card("Model", ...nodesOf(model)),
    card("Noise and regularizer", ...nodesOf(errors), ...nodesOf(penalty)),
    selectCard,
  );

  // One setting is chosen at a time: the one whose button was pressed last.
  let chooser = null;
  function settleChooser() {
    const pressed = [...root.querySelectorAll(CHOOSING)];
    const newest = pressed.find((button) => button !== chooser) ?? pressed[0] ?? null;
    for (const button of pressed) button.ariaPressed = button === newest;
    if (newest !== chooser) candidates.input.value = "";
    chooser = newest;
    selectCard.hidden = !chooser;
  }
  const chosenField = () => chooser.closest(".field");

  function readSelect() {
    const [, owner, ...rest] = chosenField().dataset.pointer.split("/");
    return { over: rest.at(-1), ...(owner === "basis" && { basis: Number(rest[0]) }), ...select.read("#/select") };
  }

  function read() {
    settleChooser();
    unit.node.hidden = !table.names("time").length;
    const request = readFields({ ...columns, ...model, ...errors, ...penalty }, "#");
    const inputs = inputsOf(request);
    if (request.basis.some(({ kind, inputs }) => kind !== "fir" && inputs.includes(request.response)))
      throw incomplete("#/response", "The y column is also an input of the model. Change one of the two.");
    unit.node.hidden = !inputs.some((name) => table.typeOf(name) === "time");
    return {
      ...request,
      ...(chooser && { select: readSelect() }),
      ...(!unit.node.hidden && { time: { unit: unit.read() } }),
      ...([...inputs, request.response, request.noise.column].includes(table.rowNumber) && { grid: table.grid }),
      ...table.reading,
    };
  }

  /** Moves the sliders to what the fit chose, and to the range in which λ matters. */
  function follow({ selection, regularization }) {
    const lambdas = regularization?.path?.lambdas.filter((lambda) => lambda > 0) ?? [];
    const lambda = sliderAt(find('[data-pointer="#/regularizer/lambda"]', root));
    if (lambdas.length) lambda?.span(Math.min(...lambdas), Math.max(...lambdas));
    if (chooser?.matches(CHOOSING) && selection) sliderAt(chosenField()).show(selection.chosen);
  }

  return { read, follow, x: x.read, y: columns.response.read };
}
