// Form controls. Each is `{ node, read(pointer) }`, and reads as one field of a request, or as undefined to leave it out.

import { Problem } from "./api.js";
import { element } from "./dom.js";

function row(label, control) {
  control.ariaLabel = label; // or a screen reader would count the current option as part of the name
  return element("label.row", {}, element("span", {}, label), control);
}

export const field = (read, ...children) => ({ node: element("div.field", {}, ...children), read });
export const changed = (node) => node.dispatchEvent(new Event("input", { bubbles: true }));

/** What the user has yet to fill in or correct. */
export const incomplete = (pointer, detail) =>
  new Problem({ code: "incomplete", detail, errors: [{ pointer, detail }] });

export function parseNumber(text, pointer) {
  const value = Number(text.replace("−", "-"));
  if (text && Number.isFinite(value)) return value;
  throw incomplete(pointer, `“${text}” is not a number. Write it as 1.5 or 2e-3.`);
}

export function parseWhole(text, pointer) {
  const value = parseNumber(text, pointer);
  if (Number.isInteger(value)) return value;
  throw incomplete(pointer, `“${text}” is not a whole number.`);
}

// A bare comma is no separator: 1,5 may mean one and a half.
export const parseNumbers = (text, pointer) => text.split(/[,;]?\s+/).map((word) => parseNumber(word, pointer));

/** `needed` is what to say while it is empty. */
export function text(label, { parse = String, needed, placeholder = "", value = "" } = {}) {
  const input = element("input", { type: "text", placeholder, value, spellcheck: false, autocomplete: "off" });
  const read = (pointer) => {
    if (input.value.trim()) return parse(input.value.trim(), pointer);
    if (needed) throw incomplete(pointer, needed);
  };
  return { ...field(read, row(label, input)), input };
}

export const number = (label, options) => text(label, { parse: parseNumber, ...options });

/** `options` are pairs of value and label. `needed` is what to say while the value is undefined. */
export function choice(label, options, initial = options[0]?.[0], needed = null) {
  const input = element("select", {}, ...options.map(([value, name]) => new Option(name, value ?? "")));
  input.selectedIndex = options.findIndex(([value]) => value === initial);
  const read = (pointer) => {
    const [value] = options[input.selectedIndex];
    if (value === undefined && needed) throw incomplete(pointer, needed);
    return value;
  };
  return { ...field(read, row(label, input)), input };
}

/** Reads as `on` or `off`. */
export function check(label, checked, { on, off }) {
  const input = element("input", { type: "checkbox", checked });
  return field(() => (input.checked ? on : off), element("label.check", {}, input, label));
}

/** Reads each visible field, and marks it with its place in the request so that an error can find it. */
export function readFields(fields, pointer) {
  const visible = Object.entries(fields).filter(([, { node }]) => !node.hidden);
  for (const [name, { node }] of visible) node.dataset.pointer = `${pointer}/${name}`;
  const values = visible.map(([name, { read }]) => [name, read(`${pointer}/${name}`)]);
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}

export const nodesOf = (fields) => Object.values(fields).map(({ node }) => node);

export const group = (fields) => ({
  node: element("div.fields", {}, ...nodesOf(fields)),
  read: (pointer) => readFields(fields, pointer),
});

/** One of the API's unions. `kinds` maps each `kind` to its label and a maker of its fields; `none` is left out. */
export function variants(label, kinds, initial) {
  const kind = choice(
    label,
    Object.entries(kinds).map(([name, [title]]) => [name, title]),
    initial,
  );
  const makeFields = () => group(kinds[kind.read()][1]?.() ?? {});
  let fields = makeFields();
  kind.input.addEventListener("input", () => {
    const old = fields.node;
    fields = makeFields();
    old.replaceWith(fields.node);
  });
  const read = (pointer) => (kind.read() === "none" ? undefined : { kind: kind.read(), ...fields.read(pointer) });
  return field(read, kind.node, fields.node);
}
