// The fit view: reads a source, then refits whenever a control changes.

import { controls } from "./controls.js";
import { element, find } from "./dom.js";
import { showFigures } from "./figures.js";
import { fileOptions } from "./file-options.js";
import { plotData, plotFit } from "./fit-plots.js";
import { fitAndCurve } from "./fitting.js";
import { count } from "./format.js";
import { authorize } from "./key.js";
import { latest } from "./latest.js";
import { notices } from "./notices.js";
import { readTable } from "./table.js";
import { offerTakeAways } from "./take-away.js";
import { offerUses } from "./use.js";

const bench = find("#bench");
const run = latest(bench);
const { clear, showWarnings, showProblem } = notices(bench, () => (form ? refit() : read()));
let source, options, table, form;

function fail(problem) {
  find("#results").hidden = true;
  showProblem(problem);
  plotData(form && table, form?.x(), form?.y());
}

function show(result) {
  find("#results").hidden = false;
  form.follow(result.fit);
  showWarnings(result.fit.warnings);
  showFigures(result.fit);
  offerUses(result.fit.model);
  offerTakeAways(result, source);
  plotFit(result);
}

function refit(event) {
  run((signal) => fitAndCurve(table, form.read(), form.x(), signal), show, fail, event);
}

function showColumnProblems(columns) {
  const faulty = columns.filter(({ problem }) => problem);
  const details = find("#column-problems");
  details.hidden = !faulty.length;
  const which = faulty.length === 1 ? `Column “${faulty[0].name}”` : `${faulty.length} columns`;
  details.replaceChildren(
    element("summary", {}, `${which} cannot be read as numbers or times`),
    ...faulty.map(({ problem }) => element("p", {}, problem)),
  );
}

function start(answer) {
  table = answer;
  find("#file-size").textContent = `${count(table.rows)} rows, ${count(table.columns.length)} columns`;
  options.showSettled(table.settled);
  showColumnProblems(table.columns);
  form = controls(find("#controls"), table);
  refit();
}

function read(event) {
  form = null;
  find("#controls").replaceChildren();
  find("#file-size").textContent = "";
  find("#results").hidden = true;
  showColumnProblems([]);
  clear();
  plotData(null);
  const ask = (signal) => authorize().then(() => readTable(source.file, options.read("#/file"), signal));
  const unreadable = (problem) => {
    find("#file-options").open = true;
    fail(problem);
  };
  run(ask, start, unreadable, event);
}

export function open(opened) {
  source = opened;
  options?.node.remove();
  options = fileOptions();
  options.node.addEventListener("input", read);
  find("#file-options").append(options.node);
  find("#file-options").open = false;
  find("#file-name").textContent = source.file.name;
  find("#hint").textContent = source.hint ?? "";
  find("#start").hidden = true;
  bench.hidden = false;
  find("#file-name").focus();
  read();
}

find("#controls").addEventListener("input", refit);
find("#open-another").onclick = () => {
  find("#start").hidden = !find("#start").hidden;
  find("#pick").focus();
};
