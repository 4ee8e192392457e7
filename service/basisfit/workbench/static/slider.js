// A slider with a box for the exact value, and optionally a button that leaves the value to `select`.

import { button, element } from "./dom.js";
import { changed, field, parseNumber, parseWhole, text } from "./fields.js";

const sliders = new WeakMap();

/** The slider whose field is `node`. */
export const sliderAt = (node) => sliders.get(node);

/** `logarithmic` ones run from `min` to `max` in even ratios. One that is being chosen reads as undefined. */
export function slider(label, { min, max, value, logarithmic = false, choosable = false, choosing = false }) {
  const place = logarithmic ? Math.log10 : Number;
  const box = text(label, {
    value,
    parse: logarithmic ? parseNumber : parseWhole,
    needed: `Enter a value for “${label}”.`,
  });
  const track = element("input", { type: "range", step: logarithmic ? 0.05 : 1, "aria-label": `${label} slider` });
  const choose = button("Choose for me", () => {
    choose.ariaPressed = choose.ariaPressed !== "true";
    changed(choose);
  });
  choose.ariaPressed = choosing;

  const follow = () => {
    track.value = place(Number(box.input.value));
    track.ariaValueText = box.input.value;
  };
  const span = (lower, upper) => {
    Object.assign(track, { min: Math.floor(place(lower)), max: Math.ceil(place(upper)) });
    follow();
  };
  const show = (shown, digits = 4) => {
    box.input.value = logarithmic ? Number(shown.toPrecision(digits)) : shown;
    follow();
  };
  track.addEventListener("input", () => show(logarithmic ? 10 ** track.value : track.value, 3));
  box.input.addEventListener("input", follow);
  for (const input of [track, box.input]) input.addEventListener("input", () => (choose.ariaPressed = false));
  span(min, max);

  const name = element("span", {}, label);
  const top = element("div.row", {}, name, element("div.slider", {}, box.input, choosable && choose));
  const made = {
    ...field((pointer) => (choose.ariaPressed === "true" ? undefined : box.read(pointer)), top, track),
    show,
    span,
  };
  sliders.set(made.node, made);
  return made;
}
