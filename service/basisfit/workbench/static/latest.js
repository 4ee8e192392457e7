// Keeps a part of the page in step with its controls: a late answer never replaces a newer one.

const TYPING_PAUSE = 300;

/** How long to wait after an input event. Half a typed number is not worth a request. */
export const pauseAfter = (event) => (event?.target?.type === "text" ? TYPING_PAUSE : 0);

/**
 * Returns `run(ask, show, fail, pause)`, which cancels the run before it. `region` is busy, and the answers in it
 * cannot be used, until the newest run has been shown.
 */
export function latest(region) {
  let current;
  const setBusy = (busy) => {
    region.setAttribute("aria-busy", busy);
    for (const answer of region.querySelectorAll(".answer")) answer.inert = busy;
  };
  return async (ask, show, fail, pause = 0) => {
    current?.abort();
    const { signal } = (current = new AbortController());
    setBusy(true);
    try {
      await new Promise((resolve) => setTimeout(resolve, pause));
      signal.throwIfAborted();
      const answer = await ask(signal);
      signal.throwIfAborted();
      show(answer);
    } catch (problem) {
      if (!signal.aborted) fail(problem);
    }
    if (!signal.aborted) setBusy(false);
  };
}
