// Requests. Their URLs are relative to the page, so they hold under any prefix.

const TRIES_WHEN_BUSY = 8;

export class ApiError extends Error {
  constructor(status, body) {
    const error = body?.NeutronError ?? body?.error ?? {};
    super(error.message ?? `The server answered with status ${status}.`);
    this.status = status;
    this.type = error.type;
  }
}

export async function request(method, url, body) {
  const headers = { "X-Deuteron-Console": "1", "Content-Type": "application/json" };
  for (let tries = 1; ; tries++) {
    const reply = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => {
      throw new Error("The server cannot be reached.");
    });
    const parsed = await reply.json().catch(() => null);
    if (reply.ok) return parsed;
    if (reply.status === 401 && url !== "session") dispatchEvent(new Event("signedout"));
    // A project runs one diagnosis at a time.
    if (reply.status !== 429 || tries === TRIES_WHEN_BUSY) throw new ApiError(reply.status, parsed);
    await new Promise((resolve) => setTimeout(resolve, 250 * tries));
  }
}

/** A list gives its parameter once for each item. Empty values are left out. */
export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values]
      .flat()
      .filter(Boolean)
      .map((value) => [name, value]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

export const pathOf = (steps) => [steps].flat().map(encodeURIComponent).join("/");
export const get = (steps, query = {}) =>
  request("GET", `v2.0/${pathOf(steps)}${queryString(query)}`);
export const send = (method, steps, body) => request(method, `v2.0/${pathOf(steps)}`, body);
