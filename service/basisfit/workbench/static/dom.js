// Building the page. Strings become text nodes, never markup, so a file's text stays text.

export const find = (selector, root = document) => root.querySelector(selector);

/** `element("p.note", { title }, ...children)`. Keys with a dash are attributes; children that are not there are skipped. */
export function element(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...children.filter(Boolean));
  return node;
}

export const button = (label, onclick, style = "") => element(`button${style}`, { type: "button", onclick }, label);

export const note = (text) => element("p.note", {}, text);

export const card = (title, ...children) => element("section.card", {}, element("h2", {}, title), ...children);

/** The children of a `dl`, from pairs of label and text. A pair without text is left out. */
export const labelled = (pairs) =>
  pairs
    .filter(([, text]) => text)
    .map(([label, text]) => element("div", {}, element("dt", {}, label), element("dd", {}, text)));

/** Each row starts with its own heading. */
export function grid(headings, rows) {
  const head = element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)));
  const body = rows.map(([first, ...cells]) =>
    element("tr", {}, element("th", { scope: "row" }, first), ...cells.map((cell) => element("td", {}, cell))),
  );
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...body));
  return element("div.scroll", {}, table);
}

export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
