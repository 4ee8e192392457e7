// Starts the page, and switches between its two views.

import { study } from "./bias-variance.js";
import { find } from "./dom.js";
import { open } from "./fit-view.js";
import { authorize } from "./key.js";
import { onOpen } from "./opening.js";

function showView() {
  const view = location.hash === "#bias-variance" ? "#bias-variance" : "#fit";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === view;
    find(`${link.hash}-view`).hidden = link.hash !== view;
  }
  if (view === "#bias-variance") study();
}

onOpen((source) => {
  location.hash = "#fit";
  open(source);
});
addEventListener("hashchange", showView);
authorize().then(showView);
