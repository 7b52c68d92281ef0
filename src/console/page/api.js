// Calls to the console's server. Addresses are relative, so that it can be served under any path.

/** How long a silent stream is given before it is taken for broken. */
const SILENCE_MS = 30_000;

/** The token lasts as long as the tab, and no other origin can read it. */
export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (/** @type {string} */ value) => sessionStorage.setItem("token", value),
  clear: () => sessionStorage.removeItem("token"),
};

/** The server does not know who is calling. */
export class Unauthenticated extends Error {}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function call(path, options) {
  const headers = new Headers(options.headers);
  if (token.get()) headers.set("authorization", `Bearer ${token.get()}`);
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("the console's server does not answer");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `the answer was HTTP ${response.status}` }));
  throw response.status === 401 ? new Unauthenticated(error) : new Error(error);
}

/**
 * The frames of one connection. The first has every election, and the others what has changed.
 * @returns {AsyncGenerator<Frame>}
 */
export async function* frames() {
  const hangUp = new AbortController();
  const watchdog = () => setTimeout(() => hangUp.abort(), SILENCE_MS);
  let [timer, rest] = [watchdog(), ""];
  try {
    const { body } = await call("api/live", { signal: hangUp.signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (;;) {
      const chunk = await reader?.read().catch(() => undefined);
      if (!chunk?.value) throw new Error("the connection to the console's server was lost");
      clearTimeout(timer);
      timer = watchdog();
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop() ?? "";
      yield* lines.map((line) => JSON.parse(line));
    }
  } finally {
    clearTimeout(timer);
    hangUp.abort();
  }
}

/**
 * @param {Election} election
 * @returns {Promise<Dossier>}
 */
export async function dossier({ namespace, name }) {
  return (await call(`api/history?${new URLSearchParams({ namespace, name })}`, {})).json();
}

/**
 * Acts on the election as it was shown, and resolves to what came of it.
 * @param {Election} election
 * @param {Action} action
 * @returns {Promise<string>}
 */
export async function act({ namespace, name, token }, action) {
  const body = JSON.stringify({ namespace, name, token, ...action });
  const response = await call("api/action", { method: "POST", headers: { "content-type": "application/json" }, body });
  return (await response.json()).message;
}
