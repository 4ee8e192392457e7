// Puts each warning and error next to the control that would fix it, with a pointer to it above the plot.

import { button, element, find } from "./dom.js";
import { authorize } from "./key.js";
import { prose } from "./wording.js";

// For each code: what to call it, and the part of the request to look at when the API names none.
const CODES = {
  biased: ["Biased estimate", "#/regularizer"],
  correlated_residuals: ["Pattern in the residuals", "#/basis"],
  full_leverage: ["A row has leverage 1", "#/covariance_method"],
  ill_conditioned: ["Ill-conditioned", "#/basis"],
  invalid_noise: ["Invalid noise", "#/noise"],
  lines_skipped: ["Lines skipped", "#/file"],
  missing_value: ["Missing value", "#/missing"],
  noise_mismatch: ["Scatter exceeds the stated noise", "#/noise"],
  not_numeric: ["Not a number", "#/file"],
  not_proven_optimal: ["Not proven optimal", "#/regularizer"],
  rank_deficient: ["Dependent terms", "#/rank_deficient"],
  rho_at_limit: ["ρ at its limit", "#/noise"],
  rows_dropped: ["Missing values", "#/missing"],
  saturated: ["No degree of freedom left", "#/basis"],
  selection_at_edge: ["Choice at the edge", "#/select/values"],
  selection_ignored: ["Terms chosen from the data", "#/select"],
  unequal_scales: ["Unequal scales", "#/regularizer/standardize"],
  unreadable_file: ["Unreadable file", "#/file"],
};
const PASSING = ["unreachable", "unauthorized", "busy"];

const titleOf = (code) => CODES[code]?.[0] ?? code.replaceAll("_", " ");

export const notice = (tone, detail, ...more) => element(`div.notice.${tone}`, {}, ...prose(detail), ...more);

const toneOf = (problem) => (problem.code === "incomplete" ? "prompt" : "error");

export const problemNotice = (problem, ...more) => notice(toneOf(problem), problem.message, ...more);

/** The notices of a view, which has its controls in an `aside` and a `.status` above its results. */
export function notices(view, retry) {
  const status = find(".status", view);
  let placed = [];

  /** The innermost visible control that holds what `pointer` names. */
  function controlFor(pointer) {
    const holders = [...view.querySelectorAll("aside [data-pointer]")].filter(
      (node) => `${pointer}/`.startsWith(`${node.dataset.pointer}/`) && !node.closest("[hidden]"),
    );
    return holders.at(-1);
  }

  /** Returns what takes the user there. */
  function place(node, ...pointers) {
    const control = pointers.map(controlFor).find(Boolean) ?? find("aside .card", view);
    control.append(node);
    placed.push(node);
    return () => {
      control.closest("details")?.setAttribute("open", "");
      node.scrollIntoView({ block: "center" });
      find("input, select, summary", control)?.focus({ preventScroll: true });
    };
  }

  function clear() {
    for (const node of placed) node.remove();
    placed = [];
    status.replaceChildren();
  }

  function showWarnings(warnings) {
    clear();
    const links = warnings.map(({ code, detail }) => {
      const node = notice("warning", ` ${detail}`);
      node.prepend(element("strong", {}, `${titleOf(code)}.`));
      return button(titleOf(code), place(node, CODES[code]?.[1], "#/regularizer"));
    });
    // Always a line, so that the plot does not jump as a slider makes warnings come and go.
    status.append(links.length ? notice("warning", "Take care:", ...links) : notice("calm", "No warnings."));
  }

  function showProblem(problem) {
    clear();
    if (PASSING.includes(problem.code)) {
      status.append(
        problemNotice(
          problem,
          button("Try again", () => authorize().then(retry)),
        ),
      );
      return;
    }
    const faults = problem.errors?.length ? problem.errors : [{ detail: problem.message }];
    const [goThere] = faults.map(({ pointer, detail }) =>
      place(notice(toneOf(problem), detail), pointer, CODES[problem.code]?.[1], "#/basis"),
    );
    status.append(problemNotice(problem, button("Show where", goThere)));
  }

  return { clear, showWarnings, showProblem };
}
