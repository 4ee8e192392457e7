// What a file holds: its columns, and the rows that are plotted.

import { post, Problem } from "./api.js";
import { unitFor } from "./time.js";

const MOST_POINTS = 3000;
const MOST_VALUES = 300_000;

// A column whose header occurs twice is named by its position.
const label = ({ name, header }) => (header ? `${header} (${name})` : name);

/**
 * `data` holds all rows, or an even sample if `isSampled`. The API adds the column `rowNumber`, which also says
 * which rows those are. `reading` is the part of any request that reads the file in the same way.
 */
export async function readTable(file, options, signal) {
  const reading = Object.keys(options).length ? { file: options } : {};
  const { columns } = await post("columns", { ...reading, sample: 0 }, { file, signal });
  let rowNumber = "row number";
  while (columns.some(({ name }) => name.toLowerCase().replace(/\s/g, "") === rowNumber.replace(" ", "")))
    rowNumber += "′";
  const grid = { name: rowNumber, start: 1, step: 1 };
  const sample = Math.min(MOST_POINTS, Math.ceil(MOST_VALUES / columns.length));
  const answer = await post("columns", { ...reading, grid, sample }, { file, signal });
  const named = (name) => answer.columns.find((column) => column.name === name);
  const usable = (types) => answer.columns.filter(({ type, missing }) => types.includes(type) && missing < answer.rows);
  return {
    file,
    reading,
    grid,
    rowNumber,
    rows: answer.rows,
    columns,
    data: answer.data,
    settled: answer.file ?? {},
    warnings: answer.warnings,
    isSampled: answer.rows > sample,
    typeOf: (name) => named(name).type,
    names: (...types) => usable(types).map(({ name }) => name),
    labelOf: (name) => label(named(name)),
    options: (...types) => usable(types).map((column) => [column.name, label(column)]),
  };
}

/** The first two numeric columns, passing over constant ones. A lone one is set against time or the row number. */
export function firstChoice(table) {
  const varies = (name) => new Set(table.data[name].filter((value) => value !== null)).size > 1;
  const numeric = table.names("number").filter((name) => name !== table.rowNumber);
  const [first = numeric[0], second] = numeric.filter(varies);
  if (first === undefined) {
    const detail = "No column of numbers was found. If there is one, check how the file is read.";
    throw new Problem({ code: "unreadable_file", detail });
  }
  const time = table.names("time").find(varies);
  const [x, y] = second === undefined ? [time ?? table.rowNumber, first] : [first, second];
  return { x, y, unit: time === undefined ? "s" : unitFor(table.data[time]) };
}

/** The columns that a fit request reads as inputs. */
export const inputsOf = (request) => [...new Set(request.basis.flatMap(({ inputs }) => inputs))];
