// The controls that settle what a file leaves ambiguous.

import { choice, group, number, text } from "./fields.js";

const DETECTED = "Detected";

export function fileOptions() {
  const fields = {
    header_row: number("Header line"),
    delimiter: choice("Delimiter", [
      [undefined, DETECTED],
      [",", "Comma"],
      [";", "Semicolon"],
      ["\t", "Tab"],
      [" ", "Spaces"],
      ["|", "Bar"],
    ]),
    decimal: choice("Decimal mark", [
      [undefined, DETECTED],
      [".", "Point"],
      [",", "Comma"],
    ]),
    encoding: text("Encoding"),
    sheet: text("Sheet"),
    time_format: text("Time format"),
  };

  /** Shows what the server settled on in each control that is left alone. */
  function showSettled(settled) {
    for (const [name, { input }] of Object.entries(fields)) {
      if (input.options) {
        const found = [...input.options].find(({ value }) => value === settled[name]);
        input.options[0].text = found ? `${DETECTED}: ${found.text.toLowerCase()}` : DETECTED;
      } else {
        input.placeholder = settled[name] ?? (name === "time_format" ? "such as %d/%m/%Y %H:%M" : "");
      }
    }
  }

  return { ...group(fields), showSettled };
}
