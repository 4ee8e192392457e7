// Downloads, and the request to copy.

import { curl, keyAdvice, python } from "./commands.js";
import { csv } from "./csv.js";
import { button, download, element, find } from "./dom.js";
import { problemNotice } from "./notices.js";
import { offThread } from "./off-thread.js";
import { inputsOf } from "./table.js";

// How much /v1/columns lists, and a browser can hold. Beyond it, residuals come with row numbers only.
const MOST_LISTED_ROWS = 1_000_000;
const MOST_LISTED_VALUES = 5_000_000;

const coefficientsCsv = (fit) =>
  csv([
    ["term", fit.terms],
    ["coefficient", fit.coefficients],
    ["standard_error", fit.standard_errors],
    ["crlb_standard_error", fit.crlb?.standard_errors],
    ["lower_95", fit.intervals?.lower],
    ["upper_95", fit.intervals?.upper],
    ["p_value", fit.p_values],
  ]);

function residualsCsv(table, request) {
  const isListable = table.rows <= MOST_LISTED_ROWS && table.rows * table.columns.length <= MOST_LISTED_VALUES;
  const names = [...new Set([...inputsOf(request), request.response])].filter(
    (name) => isListable && name !== table.rowNumber,
  );
  const listing = { ...table.reading, sample: table.rows };
  return offThread("residualsCsv", { file: table.file, request, names, listing });
}

function downloader(label, name, make) {
  const node = button(label, async () => {
    node.disabled = true;
    try {
      download(name, await make());
    } catch (problem) {
      node.after(problemNotice(problem));
    }
    node.disabled = false;
  });
  return node;
}

function copyable(language, code) {
  const block = element("pre", { tabIndex: 0, ariaLabel: `The request in ${language}` }, code);
  const copy = button(`Copy as ${language}`, async () => {
    try {
      await navigator.clipboard.writeText(code);
      copy.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from a page served over plain HTTP by another machine.
      getSelection().selectAllChildren(block);
      copy.textContent = "Selected: press Ctrl+C";
    }
  });
  copy.addEventListener("blur", () => (copy.textContent = `Copy as ${language}`));
  return element("div", {}, copy, block);
}

export function offerTakeAways({ table, request, fit }, source) {
  const { file } = source;
  const stem = file.name.replace(/\.\w+$/, "");
  find("#downloads").replaceChildren(
    downloader("Model (JSON)", `${stem}-model.json`, () => JSON.stringify(fit.model)),
    downloader("Coefficients (CSV)", `${stem}-coefficients.csv`, () => coefficientsCsv(fit)),
    downloader("Residuals (CSV)", `${stem}-residuals.csv`, () => residualsCsv(table, request)),
    ...(source.isOnDisk ? [] : [downloader("Data", file.name, () => file)]),
  );
  const scripted = { ...request, include: [] };
  find("#commands").replaceChildren(
    copyable("curl", curl(scripted, source)),
    copyable("Python", python(scripted, source)),
  );
  const where = source.text
    ? "The data are written into the request."
    : `Run it in the folder that holds ${file.name}.`;
  find("#command-note").textContent = `${where} ${keyAdvice()}`;
}
