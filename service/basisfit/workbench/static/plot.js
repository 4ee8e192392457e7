// A titled plot that follows the page's width and colours, and can be saved.

import { button, element, note } from "./dom.js";

// Without the mode bar, which also has a button that uploads the plot to plotly's cloud.
const CONFIG = { displayModeBar: false, showSendToCloud: false, showTips: false, doubleClick: "autosize" };
const LONGEST_TITLE = 40;
const DARK = matchMedia("(prefers-color-scheme: dark)");

const pageStyle = getComputedStyle(document.documentElement);

/** A colour of the style sheet. `opacity` is two hexadecimal digits. */
export const colour = (name, opacity = "") => pageStyle.getPropertyValue(`--${name}`) + opacity;

/** Plotly reads tags, entities and templates in labels. */
export const plain = (text) => text.replace(/[&<>%$]/g, (sign) => `&#${sign.charCodeAt(0)};`);

export const line = (name, x, y, tint, style = {}) => ({
  name,
  x,
  y,
  mode: "lines",
  line: { color: colour(tint), width: 2, ...style },
});

export const dots = (name, x, y, tint) => {
  const [size, opacity] = x.length > 500 ? [3.5, 0.5] : [6.5, 0.8];
  return { name, x, y, mode: "markers", marker: { color: colour(tint), size, opacity } };
};

export const dottedLine = (...settings) => ({ ...line(...settings), mode: "lines+markers", marker: { size: 5 } });

/** The area between `lower` and `upper`. */
export function band(name, x, { lower, upper }, opacity) {
  const rows = [...x.keys()].filter((row) => lower[row] !== null);
  const around = (out, back) => [...rows.map((row) => out[row]), ...rows.map((row) => back[row]).reverse()];
  const fillcolor = colour("accent", opacity);
  return { name, x: around(x, x), y: around(lower, upper), mode: "none", fill: "toself", fillcolor, hoverinfo: "skip" };
}

/** A vertical rule at the setting in use. */
export const rule = (x) => ({
  type: "line",
  x0: x,
  x1: x,
  yref: "paper",
  y0: 0,
  y1: 1,
  line: { color: colour("muted"), width: 1.5, dash: "dot" },
});

const shortened = (text) =>
  text.length > LONGEST_TITLE ? `${text.slice(0, LONGEST_TITLE - 1).toWellFormed()}…` : text;

const axis = ({ title, ...settings }) => ({
  title: { text: plain(shortened(title)), standoff: 10 },
  type: "linear",
  automargin: true,
  exponentformat: "power",
  minexponent: settings.type === "log" ? 3 : 5,
  minorloglabels: "none",
  zeroline: false,
  gridcolor: colour("grid"),
  linecolor: colour("edge"),
  zerolinecolor: colour("muted"),
  ...settings,
});

const layout = ({ x, y, ...settings }, width, height) => ({
  width,
  height,
  xaxis: axis(x),
  yaxis: axis(y),
  margin: { l: 56, r: 12, t: 8, b: 44 },
  font: { family: pageStyle.fontFamily, size: 12, color: colour("muted") },
  paper_bgcolor: colour("card"),
  plot_bgcolor: colour("card"),
  showlegend: false,
  legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal", itemsizing: "constant" },
  hovermode: "closest",
  ...settings,
});

/**
 * Returns `draw(describe)`. `describe` gives `{ traces, caption, x, y, ...layout }`, or nothing to hide the plot.
 * It is called again when the colours change.
 */
export function plot(figure, title) {
  const area = element("div.plot", { role: "img", ariaLabel: title });
  const caption = note("");
  const filename = title.toLowerCase().replaceAll(" ", "-");
  const saver = (format) => {
    const save = () =>
      Plotly.downloadImage(area, { format, filename, width: 900, height: 560, scale: format === "png" ? 2 : 1 });
    return Object.assign(button(format.toUpperCase(), save, ".quiet"), {
      ariaLabel: `Save “${title}” as ${format.toUpperCase()}`,
    });
  };
  figure.append(element("div.heading", {}, element("h2", {}, title), saver("png"), saver("svg")), area, caption);
  figure.hidden = true;

  let describe = () => null;
  let drawnWidth = 0;
  function render() {
    const description = describe();
    figure.hidden = !description;
    drawnWidth = area.clientWidth;
    if (!drawnWidth) return;
    const { traces, caption: text = "", ...settings } = description;
    caption.textContent = text;
    Plotly.react(area, traces.filter(Boolean), layout(settings, drawnWidth, area.clientHeight), CONFIG);
  }
  // Each plot is drawn in a task of its own, so that the page answers between one and the next.
  function renderSoon() {
    if (figure.ariaBusy === "true") return;
    figure.ariaBusy = true;
    setTimeout(() => {
      figure.ariaBusy = false;
      render();
    });
  }
  new ResizeObserver(() => area.clientWidth !== drawnWidth && renderSoon()).observe(area);
  DARK.addEventListener("change", renderSoon);
  return (next = () => null) => {
    describe = next;
    renderSoon();
  };
}
