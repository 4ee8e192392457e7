// The API's messages name fields of the request. On the page, they name the controls for those fields.

import { element } from "./dom.js";

const LABELS = new Map([
  ['"missing": "drop"', "Leave out rows that lack a value"],
  ["ar1", "Correlated, AR(1)"],
  ["bootstrap", "Bootstrap"],
  ["bspline", "Spline"],
  ["center", "Centre"],
  ["difference_order", "Smoothing"],
  ["family", "Family"],
  ["file.decimal", "Decimal mark"],
  ["file.delimiter", "Delimiter"],
  ["file.encoding", "Encoding"],
  ["file.header_row", "Header line"],
  ["file.sheet", "Sheet"],
  ["file.time_format", "Time format"],
  ["fir", "Past values (FIR)"],
  ["hac", "Correlated (HAC)"],
  ["intervals", "Intervals"],
  ["lambda", "λ"],
  ["select.values", "Candidates"],
  ["size", "Terms kept"],
  ["standard_errors", "Standard errors"],
  ["standardize", "Standardize the terms"],
  ["values", "Candidates"],
]);

// The API puts the names of fields between backticks, and a file's own text, which may hold backticks, in quotes.
const MARKED = /(`[^`]+`|(?<!\w)'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")/;

export const prose = (detail) =>
  detail
    .replace('set `rank_deficient` to "minimum_norm"', "tick “Allow dependent terms”")
    .replace("Set `standardize` to true", "Tick `standardize`")
    .replace("add a `regularizer`", "add a penalty")
    .split(MARKED)
    .map((part, index) => {
      if (index % 2 === 0 || !part.startsWith("`")) return part;
      const name = part.slice(1, -1);
      return LABELS.has(name) ? `“${LABELS.get(name)}”` : element("code", {}, name);
    });
