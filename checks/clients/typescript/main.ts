// Fits, predicts and reads an error through the generated types. Run: node out/main.js URL
import createClient from "openapi-fetch";
import type { components, paths } from "./basisfit.js";

const client = createClient<paths>({ baseUrl: process.argv[2] });
const data = { x: [0, 1, 2, 3, 4], y: [1, 3, null, 7, 10], site: ["a", "b", "a", "b", "a"] };
const request: components["schemas"]["FitRequest"] = {
  data,
  basis: [{ kind: "polynomial", degree: 1 }, { kind: "categorical", inputs: ["site"] }],
  noise: { kind: "known", sigma: 0.1 },
  regularizer: { kind: "ridge", lambda: 0.001 },
  missing: "drop",
};

const { data: fit } = await client.POST("/v1/fit", { body: request });
if (!fit) throw new Error("The fit was refused.");
const { data: prediction } = await client.POST("/v1/predict", {
  body: { model: fit.model, data: { x: [2.5], site: ["b"] } },
});
const { error } = await client.POST("/v1/fit", { body: { ...request, response: "z" } });

console.log(
  JSON.stringify({
    coefficients: fit.coefficients,
    residuals: fit.residuals.values,
    mean: prediction?.mean,
    code: error?.code,
  }),
);
