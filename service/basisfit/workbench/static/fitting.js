// Asks the API for a fit, and for the curve to draw through it.

import { post } from "./api.js";
import { offThread } from "./off-thread.js";
import { inputsOf } from "./table.js";
import { dateOf } from "./time.js";

const FEWEST_POINTS = 500;
const MOST_POINTS = 10_000;
const POINTS_A_CYCLE = 12;

export const hasKind = ({ basis }, kind) => basis.some((one) => one.kind === kind);

/** The model's input, if it is a plain curve of one number. */
export const onlyInput = (model) =>
  model.inputs.length === 1 && !hasKind(model, "fir") && !hasKind(model, "categorical") ? model.inputs[0] : null;

function askFit(table, request, signal) {
  const isPlainNoise = ["unknown", "known"].includes(request.noise.kind);
  const include = ["residuals", request.regularizer && "path", !isPlainNoise && "influence"].filter(Boolean);
  const { file } = table;
  if (!table.isSampled) return post("fit", { ...request, include }, { file, signal });
  const rowNumbers = table.data[table.rowNumber];
  return offThread("sampledFit", { file, request: { ...request, include }, rowNumbers }, signal);
}

/** The curve on an even grid. Null if it has no single input, or too many cycles to draw without aliasing. */
async function smoothCurve({ model, sinusoids }, signal) {
  const input = onlyInput(model);
  if (!input) return null;
  const { name, lower, upper } = input;
  const cycles = (upper - lower) * Math.max(0, ...(sinusoids ?? []).map(({ frequency }) => frequency));
  const count = Math.max(FEWEST_POINTS, Math.ceil(cycles * POINTS_A_CYCLE));
  if (count > MOST_POINTS) return null;
  const points = Array.from({ length: count }, (_, index) => lower + ((upper - lower) * index) / (count - 1));
  const curve = await post("predict", { model, data: { [name]: points } }, { signal });
  return { ...curve, x: input.is_time ? points.map((point) => dateOf(point, model.time)) : points, isLine: true };
}

/** The model at each plotted row. */
async function curveAtRows(table, request, { model, residuals }, axis, signal) {
  const hasLags = hasKind(model, "fir");
  const wherePlotted = { x: table.data[axis], isLine: hasLags && axis === table.rowNumber };
  const onFittedRows = (convert) => residuals.values.map((residual, row) => (residual === null ? null : convert(row)));
  const inputs = inputsOf(request);
  // A sample lacks the history that lags need, and a constant has no column to ask with.
  if ((hasLags && table.isSampled) || !inputs.length) {
    return { ...wherePlotted, mean: onFittedRows((row) => table.data[model.response][row] - residuals.values[row]) };
  }
  // A row that was left out may hold a category that the model has never seen.
  const column = (name) => (hasLags ? table.data[name] : onFittedRows((row) => table.data[name][row]));
  const data = Object.fromEntries([...inputs, model.noise_column].filter(Boolean).map((name) => [name, column(name)]));
  return { ...(await post("predict", { model, data }, { signal })), ...wherePlotted };
}

/** The column along the horizontal axis: `x`, unless the model leaves a better one. */
function axisOf(table, request, x) {
  if (hasKind(request, "fir")) return table.rowNumber;
  const inputs = inputsOf(request);
  return inputs.length === 1 ? inputs[0] : x;
}

export async function fitAndCurve(table, request, x, signal) {
  const fit = await askFit(table, request, signal);
  const axis = axisOf(table, request, x);
  const curve = (await smoothCurve(fit, signal)) ?? (await curveAtRows(table, request, fit, axis, signal));
  return { table, request, fit, axis, curve };
}
