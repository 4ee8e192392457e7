// The jobs that handle every row of a table.

import { post, session } from "./api.js";
import { csv } from "./csv.js";

const jobs = {
  /** A fit of all rows, with its per-row arrays cut down to the rows that are plotted. */
  async sampledFit({ file, request, rowNumbers }) {
    const fit = await post("fit", request, { file });
    const thin = (values) => rowNumbers.map((number) => values[number - 1]);
    fit.residuals.values = thin(fit.residuals.values);
    fit.influence &&= { studentized: thin(fit.influence.studentized) };
    return fit;
  },

  /** `names` are the columns to repeat beside the residuals, and `listing` the request that lists them. */
  async residualsCsv({ file, request, names, listing }) {
    const { fitted, residuals } = await post("fit", { ...request, include: ["fitted", "residuals"] }, { file });
    const { data } = names.length ? await post("columns", listing, { file }) : {};
    return csv([
      ["row", fitted.map((_, index) => index + 1)],
      ...names.map((name) => [name, data[name]]),
      ["fitted", fitted],
      ["residual", residuals.values],
    ]);
  },
};

self.onmessage = async ({ data: { job, details, key } }) => {
  session.key = key;
  try {
    self.postMessage({ answer: await jobs[job](details) });
  } catch ({ code, message, errors }) {
    self.postMessage({ problem: { code, detail: message, errors } });
  }
};
