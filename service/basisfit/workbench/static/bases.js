// The controls for a sum of bases.

import { button, element, find } from "./dom.js";
import { changed, check, choice, field, incomplete, number, parseNumbers, text, variants } from "./fields.js";
import { slider } from "./slider.js";

const order = (label, min, max, value) => slider(label, { min, max, value, choosable: true });

function kinds(table, x) {
  const input = (...types) => {
    const column = choice("Of", [[undefined, "The x column"], ...table.options(...types)]);
    return { node: column.node, read: () => [column.read() ?? x()] };
  };
  const numeric = () => input("number", "time");
  const several = () => {
    const boxes = table.options("number", "time").map(([name, label]) => check(label, name === x(), { on: name }));
    const read = (pointer) => {
      const names = boxes.map((box) => box.read()).filter(Boolean);
      if (!names.length) throw incomplete(pointer, "Tick at least one column.");
      return names;
    };
    return field(
      read,
      element("div.checks", { role: "group", ariaLabel: "Columns" }, ...boxes.map(({ node }) => node)),
    );
  };
  const category = () => {
    const column = choice("Of", [...table.options("text"), ...table.options("number")]);
    return { node: column.node, read: () => [column.read()] };
  };
  return {
    polynomial: [
      "Polynomial",
      () => ({
        inputs: numeric(),
        degree: order("Degree", 0, 15, 1),
        family: choice("Family", [
          [undefined, "Powers"],
          ["chebyshev", "Chebyshev"],
          ["legendre", "Legendre"],
        ]),
        center: number("Centre", { placeholder: "optional" }),
      }),
    ],
    fourier: [
      "Sinusoids",
      () => ({
        inputs: numeric(),
        periods: text("Periods", {
          parse: parseNumbers,
          placeholder: "such as 24, or 24 168",
          needed: "Enter the period, in the unit of its column.",
        }),
        harmonics: order("Harmonics", 1, 15, 1),
      }),
    ],
    bspline: [
      "Spline",
      () => ({
        inputs: numeric(),
        count: order("Inner knots", 0, 40, 4),
        degree: number("Piece degree", { placeholder: "3" }),
      }),
    ],
    gaussian: [
      "Gaussian bumps",
      () => ({
        inputs: numeric(),
        count: order("Bumps", 2, 40, 6),
        width: number("Width", { placeholder: "their spacing" }),
      }),
    ],
    linear: ["Columns as they are", () => ({ inputs: several() })],
    categorical: ["Categories", () => ({ inputs: category() })],
    fir: [
      "Past values (FIR)",
      () => ({
        inputs: input("number"),
        taps: order("Taps", 1, 64, 4),
        delay: order("Delay", 0, 32, 0),
        initial: choice("First rows", [
          [undefined, "Leave out"],
          ["zeros", "Input was 0 before"],
        ]),
      }),
    ],
  };
}

/** `x` gives the column that a basis reads unless it is told otherwise. */
export function bases(table, x) {
  const list = element("div.fields");
  const cards = new Set();
  const add = (kind) => {
    const basis = variants("Basis", kinds(table, x), kind);
    const remove = () => {
      cards.delete(card);
      card.node.remove();
      adder.focus();
      changed(list);
    };
    const card = { read: basis.read, node: element("div.basis", {}, basis.node, button("remove", remove, ".quiet")) };
    cards.add(card);
    list.append(card.node);
    return card.node;
  };
  const adder = button("Add a basis", () => {
    find("select", add("fourier")).focus();
    changed(list);
  });
  add("polynomial");
  const read = (pointer) =>
    [...cards].map((card, index) => card.read((card.node.dataset.pointer = `${pointer}/${index}`)));
  return field(read, list, adder);
}
