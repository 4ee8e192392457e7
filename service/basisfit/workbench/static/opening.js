// The ways in: picking, dropping, pasting and examples. Each gives a source: `{ file, isOnDisk, text, hint }`.

import { button, element, find } from "./dom.js";
import { notice } from "./notices.js";

const LONGEST_INLINE_TEXT = 20_000;

const EXAMPLES = [
  {
    name: "calibration",
    title: "Calibration line",
    about: "Absorbance of standards, each with its uncertainty",
    hint: "Try “Known σ for each row” with the column Uncertainty, then invert a reading of 0.5 with σ 0.01.",
  },
  {
    name: "catalyst",
    title: "Curved response",
    about: "Yield against temperature, of unknown degree",
    hint: "Slide the degree, or press “Choose for me”.",
  },
  {
    name: "greenhouse",
    title: "Daily cycle",
    about: "Four days from a logger: a trend and a rhythm",
    hint: "Add a basis of sinusoids with a period of 1 day, and have the harmonics chosen.",
  },
  {
    name: "screening",
    title: "Many factors",
    about: "Eight additives, of which few matter",
    hint: "Set the basis to “Columns as they are”, tick the eight additives, and pick the LASSO.",
  },
];

const fromDisk = (file) => ({ file, isOnDisk: true });

/** A short `text` is written into the copied commands, so that they run as they are. */
const fromText = (name, text) => ({
  file: new File([text], name),
  text: text.length <= LONGEST_INLINE_TEXT ? text : null,
});

function offerExamples(open) {
  const examples = find("#examples");
  for (const { name, title, about, hint } of EXAMPLES) {
    const node = button(element("strong", {}, title), async () => {
      const response = await fetch(new URL(`examples/${name}.csv`, import.meta.url)).catch(() => null);
      if (response?.ok) open({ ...fromText(`${name}.csv`, await response.text()), hint });
      else examples.after(notice("error", "The server cannot be reached."));
    });
    node.append(element("span", {}, about));
    examples.append(node);
  }
}

export function onOpen(open) {
  offerExamples(open);

  const picker = find("#file");
  find("#pick").onclick = () => picker.click();
  picker.onchange = () => {
    if (picker.files.length) open(fromDisk(picker.files[0]));
    picker.value = ""; // so that the same file can be picked again after an edit
  };

  const showDragging = (isDragging) => document.body.classList.toggle("dragging", isDragging);
  document.addEventListener("dragleave", () => showDragging(false));
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    showDragging(true);
  });
  document.addEventListener("drop", (event) => {
    showDragging(false);
    const [file, ...others] = event.dataTransfer.files;
    if (!file) return;
    event.preventDefault();
    open({ ...fromDisk(file), hint: others.length ? "Only the first of the dropped files was opened." : "" });
  });

  document.addEventListener("paste", (event) => {
    if (event.target.type === "text" || event.target.type === "password") return;
    // A spreadsheet also puts a picture of the cells on the clipboard.
    const file = [...event.clipboardData.files].find(({ type }) => !type.startsWith("image/"));
    const text = event.clipboardData.getData("text/plain");
    if (!file && !text.trim()) return;
    event.preventDefault();
    open(file ? fromDisk(file) : fromText("pasted.txt", text.toWellFormed()));
  });
}
