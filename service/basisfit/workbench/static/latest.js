// Keeps a part of the page in step with its controls: a late answer never replaces a newer one.

const TYPING_PAUSE = 300;
const SLIDER_PATIENCE = 300;
const SLOW = 400;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Returns `run(ask, show, fail, event)`, which cancels the run before it. `region` is busy, and the answers in it
 * cannot be used, until the newest run has been shown.
 */
export function latest(region) {
  let newest = 0;
  let controller, running;

  function setBusy(busy) {
    region.setAttribute("aria-busy", busy);
    for (const answer of region.querySelectorAll(".answer")) answer.inert = busy;
  }

  async function attempt(ask, show, fail, pause) {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    const timer = setTimeout(() => region.classList.add("slow"), pause + SLOW);
    try {
      await sleep(pause);
      signal.throwIfAborted();
      const answer = await ask(signal);
      signal.throwIfAborted();
      show(answer);
    } catch (problem) {
      if (!signal.aborted) fail(problem);
    }
    clearTimeout(timer);
    if (!signal.aborted) region.classList.remove("slow");
  }

  return async (ask, show, fail, event) => {
    const turn = ++newest;
    const control = event?.target?.type;
    setBusy(true);
    // A moving slider lets the run under way finish, or a steady drag would cancel every answer.
    if (control === "range") await Promise.race([running, sleep(SLIDER_PATIENCE)]);
    if (turn !== newest) return;
    // Half a typed number is not worth a request.
    running = attempt(ask, show, fail, control === "text" ? TYPING_PAUSE : 0);
    await running;
    if (turn === newest) setBusy(false);
  };
}
