// Asks for the API key, if the server has one.

import { post, session } from "./api.js";
import { find } from "./dom.js";

const dialog = find("#key-dialog");
let asking = null;

// A tiny request, so that no file is uploaded only to be turned away.
const isRefused = () =>
  post("columns", { data: { x: [0] } }).then(
    () => false,
    (problem) => problem.code === "unauthorized",
  );

async function ask() {
  while (await isRefused()) {
    find(".error", dialog).hidden = session.key === null;
    dialog.returnValue = "";
    dialog.showModal();
    await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
    if (!dialog.returnValue) return;
    session.key = find("input", dialog).value.trim();
    find("form", dialog).reset();
  }
}

/** Resolves when the server lets us in, or the user declines to give a key. */
export function authorize() {
  asking ??= ask().finally(() => (asking = null));
  return asking;
}
