// Using the fit: predicting at a point, and inverting a reading.

import { LEVEL, post } from "./api.js";
import { element, find, labelled, note } from "./dom.js";
import { choice, group, number, text } from "./fields.js";
import { onlyInput, hasKind } from "./fitting.js";
import { interval, plusMinus } from "./format.js";
import { latest } from "./latest.js";
import { notice, problemNotice } from "./notices.js";
import { inputsOf } from "./table.js";
import { counting, dateOf, readable } from "./time.js";

const NO_SOLUTION = {
  out_of_range: "The curve does not reach this reading within the fitted range.",
  ambiguous: "This reading has no single answer: the curve reaches it more than once, or is too flat there.",
};

const figures = (pairs) => element("dl.figures", {}, ...labelled(pairs));
// The fit's other warnings already stand next to the controls.
const extrapolation = ({ warnings }) =>
  warnings.filter(({ code }) => code === "extrapolation").map(({ detail }) => notice("warning", detail));

/** Returns `offer(key, makeFields, answer)`. What was typed stays as long as `key` does, and is answered anew. */
function calculator(section) {
  const form = element("div");
  const reply = element("div.reply", { role: "status" });
  const run = latest(reply);
  let current = {};
  const update = (event) =>
    run(
      (signal) => current.answer(current.fields.read("#"), signal),
      (nodes) => reply.replaceChildren(...nodes),
      (problem) =>
        reply.replaceChildren(problem.code === "incomplete" ? note(problem.message) : problemNotice(problem)),
      event,
    );
  form.addEventListener("input", update);
  section.append(form, reply);
  return (key, makeFields, answer) => {
    const fields = key === current.key ? current.fields : group(makeFields());
    if (fields !== current.fields) form.replaceChildren(fields.node);
    current = { key, fields, answer };
    reply.replaceChildren();
    update();
  };
}

const decline = (offer, reason) =>
  offer(
    reason,
    () => ({}),
    () => [note(reason)],
  );

function offerPrediction(offer, model) {
  const names = inputsOf(model);
  if (hasKind(model, "fir"))
    return decline(
      offer,
      "A model of past values predicts from a whole series. Download the model and send it to /v1/predict.",
    );
  if (!names.length) return decline(offer, "The model is a constant, so it predicts its intercept everywhere.");
  const levelsOf = (name) => model.basis.find(({ levels, inputs }) => levels && inputs.includes(name))?.levels;
  const fieldFor = (name) => {
    const input = model.inputs.find((one) => one.name === name);
    const needed = `Enter a value of ${name}.`;
    if (!input)
      return choice(
        name,
        levelsOf(name).map((level) => [level, level]),
      );
    if (input.is_time) return text(name, { needed, placeholder: readable(dateOf(input.upper, model.time)) });
    return number(name, { needed, placeholder: `fitted from ${input.lower} to ${input.upper}` });
  };
  const noise = model.noise_column && !names.includes(model.noise_column) ? [model.noise_column] : [];
  const makeFields = () =>
    Object.fromEntries([
      ...names.map((name) => [name, fieldFor(name)]),
      ...noise.map((name) => [name, number(name, { placeholder: "of a new reading; optional" })]),
    ]);
  const key = JSON.stringify([
    model.inputs.map(({ name, lower, upper }) => [name, lower, upper]),
    names.map(levelsOf),
    noise,
  ]);
  return offer(key, makeFields, async (point, signal) => {
    const data = Object.fromEntries(Object.entries(point).map(([name, value]) => [name, [value]]));
    const answer = await post("predict", { model, data }, { signal });
    const error = answer.standard_errors?.[0];
    const range = (band) => band && interval(band.lower[0], band.upper[0], error);
    return [
      figures([
        [`${model.response}${error ? " ± standard error" : ""}`, plusMinus(answer.mean[0], error)],
        [`${LEVEL} for the curve`, range(answer.confidence)],
        [`${LEVEL} for a new reading`, range(answer.prediction)],
      ]),
      ...extrapolation(answer),
    ];
  });
}

function offerInversion(offer, model) {
  const input = onlyInput(model);
  if (!input) return decline(offer, "Only a curve of one numeric column can be read backwards.");
  const makeFields = () => ({
    value: number(model.response, { needed: `Enter a reading, to find the ${input.name} that gives it.` }),
    sigma: number(
      "Its σ",
      model.noise_column ? { needed: "Enter the reading's standard deviation." } : { placeholder: "that of the fit" },
    ),
  });
  const key = JSON.stringify([model.response, input.name, model.noise_column]);
  return offer(key, makeFields, async ({ value, sigma }, signal) => {
    const answer = await post(
      "invert",
      { model, values: [value], sigmas: sigma === undefined ? undefined : [sigma] },
      { signal },
    );
    const [[x], [error], [status]] = [answer.x, answer.standard_errors, answer.status];
    if (x === null) return [notice("warning", NO_SOLUTION[status])];
    const name = input.is_time ? `${input.name} in ${counting(model.time)}` : input.name;
    return [
      figures([
        [`${name}${error ? " ± standard error" : ""}`, plusMinus(x, error)],
        [`${LEVEL} interval`, error && interval(answer.lower[0], answer.upper[0], error)],
        ["That is", input.is_time && readable(dateOf(x, model.time))],
      ]),
      ...extrapolation(answer),
    ];
  });
}

const predictor = calculator(find("#predict"));
const inverter = calculator(find("#invert"));

export function offerUses(model) {
  offerPrediction(predictor, model);
  offerInversion(inverter, model);
}
