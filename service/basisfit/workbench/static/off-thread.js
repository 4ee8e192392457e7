// Runs a job of worker.js, so that an answer with a million rows never reaches the page's own thread.

import { Problem, session } from "./api.js";

export function offThread(job, details, signal) {
  const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => (data.problem ? reject(new Problem(data.problem)) : resolve(data.answer));
    worker.onerror = () => reject(new Problem({ code: "unreachable", detail: "The server cannot be reached." }));
    signal?.addEventListener("abort", () => reject(signal.reason));
    worker.postMessage({ job, details, key: session.key });
  }).finally(() => worker.terminate());
}
