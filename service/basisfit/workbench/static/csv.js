// CSV at full precision, safe to open in a spreadsheet.

const BYTE_ORDER_MARK = "\uFEFF"; // without it, Excel misreads UTF-8

// An apostrophe disarms a formula: at the start, and wherever a spreadsheet with another delimiter would start a cell.
const FORMULA = /(^|[;\t\r\n])(?=[\s"]*[=+\-@])/g;

const cell = (value) =>
  typeof value === "string" ? `"${value.replace(FORMULA, "$1'").replaceAll('"', '""')}"` : (value ?? "");

/** `columns` are pairs of heading and values. Values that do not exist give empty cells. */
export function csv(columns) {
  const lines = columns[0][1].map((_, row) => columns.map(([, values]) => cell(values?.[row])).join(","));
  const headings = columns.map(([heading]) => cell(heading)).join(",");
  return new Blob([BYTE_ORDER_MARK, headings, "\r\n", lines.join("\r\n"), "\r\n"]);
}
