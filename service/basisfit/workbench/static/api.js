// Calls to the public API, from the page or from its worker.

export const session = { key: null };
export const LEVEL = "95%"; // the API's default coverage

/** A refusal by the API, or a reason of the page's own in the same form. */
export class Problem extends Error {
  constructor({ code, detail, errors = [] }) {
    super(detail);
    Object.assign(this, { code, detail, errors });
  }
}

export const address = (route) => new URL(`../v1/${route}`, import.meta.url).href;

export async function post(route, request, { file, signal } = {}) {
  const headers = session.key ? { Authorization: `Bearer ${session.key}` } : {};
  let body = JSON.stringify(request);
  if (file) {
    const form = new FormData();
    form.append("request", body);
    form.append("file", file, "table");
    body = form;
  } else {
    headers["Content-Type"] = "application/json";
  }
  const response = await fetch(address(route), { method: "POST", headers, body, signal }).catch(() => {
    const detail = `The server cannot be reached${file ? ", or the file has changed since it was opened" : ""}.`;
    throw new Problem({ code: "unreachable", detail });
  });
  if (response.ok) return response.json();
  // A proxy in front of the service refuses in its own way.
  const fallback = { code: "unreachable", detail: `The server answered with status ${response.status}.` };
  throw new Problem({ ...fallback, ...(await response.json().catch(() => null)) });
}
