// Keeps the page in step with the server, and says so when it is not.

import { Unauthenticated, frames, token } from "./api.js";
import { drawDetail } from "./detail.js";
import { moveTimeline } from "./history.js";
import { drawList, focusList, shortlist, wireList } from "./list.js";
import { byId, clock, h, keyOf, millis, sentence, setText, span, tick, tone } from "./parts.js";

/** The server sends a frame about every second, so this much silence means that something is wrong. */
const STALE_MS = 5000;
const RECONNECT_MS = 1000;

/** @type {Map<string, Election>} */
const elections = new Map();
/** When the last good frame came, and what has gone wrong since. @type {{ at?: number, problem?: string | null }} */
const freshness = {};
/** The election in the detail pane. Until the user chooses, it is the first that was listed. @type {string | undefined} */
let chosen;

function staleness() {
  const silent = freshness.at !== undefined && Date.now() - freshness.at > STALE_MS;
  return freshness.problem ?? (silent ? "the console's server has gone silent" : undefined);
}

function draw() {
  const problem = staleness();
  const asOf = freshness.at
    ? `Out of date: this is how things stood at ${new Date(freshness.at).toLocaleTimeString()}.`
    : "No data.";
  byId("stale").hidden = !problem;
  setText(byId("stale"), problem ? `${asOf} ${sentence(problem)}` : "");
  byId("pulse").className = `badge ${problem ? "bad" : "good"}`;
  setText(byId("pulse"), problem ? "stale" : "live");
  document.body.classList.toggle("stale", Boolean(problem));
  byId("main").hidden = !freshness.at;

  const matches = shortlist(elections.values());
  chosen ??= matches[0] && keyOf(matches[0]);
  drawList(elections, matches, chosen);
  drawDetail(chosen, elections.get(chosen ?? ""), Boolean(problem));
  const down = [...elections.values()].filter((election) => tone(election) === "bad").length;
  document.title = problem ? "(stale) tenure" : down ? `(${down} without a leader) tenure` : "tenure";
}

/** @param {NodeHealth} node */
function nodeChip({ address, up, problem, quarantine_ms }) {
  const [shade, health] = !up
    ? ["bad", "down"]
    : quarantine_ms
      ? ["warn", `quarantine ${span(quarantine_ms)}`]
      : ["good", "up"];
  const name = Object.assign(h(up ? "span.id.brief" : "span.id", address), { title: address });
  return h("li", name, h(`span.badge.${shade}`, health), problem && h("span.bad", problem));
}

/** @param {Frame} frame */
function absorb({ now, viewer, problem, nodes, changed, remaining_ms, removed }) {
  removed.forEach((key) => elections.delete(key));
  Object.entries(changed).forEach(([key, election]) => elections.set(key, election));
  Object.entries(remaining_ms).forEach(([key, left]) =>
    Object.assign(elections.get(key) ?? {}, { remaining_ms: left }),
  );
  clock.offset = millis(now) - Date.now();
  Object.assign(freshness, { problem }, !problem && { at: Date.now() });
  setText(byId("viewer"), viewer);
  byId("sign-out").hidden = !token.get();
  const chips = h("ul", ...nodes.map(nodeChip));
  if (chips.textContent !== byId("nodes").textContent) byId("nodes").replaceChildren(...chips.children);
}

/** Follows the server until it no longer knows who is calling. */
async function follow() {
  for (;;) {
    try {
      // A new stream removes only what it has sent. The rest stays on show until Redis has been read.
      const leftOver = new Set(elections.keys());
      for await (const frame of frames()) {
        Object.keys(frame.changed).forEach((key) => leftOver.delete(key));
        if (!frame.problem) {
          leftOver.forEach((key) => elections.delete(key));
          leftOver.clear();
        }
        absorb(frame);
        draw();
      }
    } catch (error) {
      if (error instanceof Unauthenticated) return error;
      freshness.problem = error instanceof Error ? error.message : String(error);
      draw();
    }
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}

/** @param {Unauthenticated} reason */
function askForToken(reason) {
  token.clear();
  for (const id of ["main", "stale", "nodes", "viewer", "sign-out", "pulse"]) byId(id).hidden = true;
  byId("sign-in").hidden = false;
  setText(byId("sign-in-reason"), sentence(reason));
  byId("token").focus();
  byId("sign-in").onsubmit = (event) => {
    event.preventDefault();
    token.set(byId("token").value.trim());
    location.reload();
  };
}

/** Takes the token out of the address, and so out of bookmarks and shared links. Returns whether there was one. */
function takeToken() {
  const given = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (given) {
    token.set(given);
    history.replaceState(null, "", location.pathname);
  }
  return Boolean(given);
}

/** Reads the chosen election from the address. Returns whether there is one. */
function readAddress() {
  const named = location.hash.startsWith("#/");
  // Unlike decodeURIComponent, this does not throw at a link that has been cut short.
  if (named) chosen = new URLSearchParams(`key=${location.hash.slice(2)}`).get("key") ?? undefined;
  return document.body.classList.toggle("chosen", named);
}

addEventListener("hashchange", () => {
  if (takeToken()) return location.reload();
  const named = readAddress();
  if (!freshness.at) return;
  draw();
  if (named) byId("detail").focus();
  else focusList();
});

addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]") || event.target instanceof HTMLInputElement) return;
  if (event.key === "Escape") location.hash = "";
  if (event.key === "/") {
    event.preventDefault();
    document.body.classList.remove("chosen");
    history.replaceState(null, "", location.pathname);
    byId("search").select();
  }
});

byId("sign-out").onclick = () => {
  token.clear();
  location.reload();
};

takeToken();
readAddress();
wireList(draw);
const ticker = setInterval(() => {
  // Ages stand still with the data, lest a dead leader seem to go on leading.
  if (staleness()) return draw();
  tick();
  moveTimeline();
}, 500);
const signedOut = await follow();
clearInterval(ticker);
askForToken(signedOut);
