// The chosen election: its facts, its buttons, its candidates and its history.

import { dossier } from "./api.js";
import { drawHistory } from "./history.js";
import {
  age,
  badges,
  button,
  byId,
  h,
  instant,
  keepingFocus,
  keyOf,
  lease,
  sentence,
  setLease,
  span,
  table,
} from "./parts.js";
import { steer } from "./steer.js";

/**
 * What each trouble means, and where to look.
 * @type {Record<string, string>}
 */
const ADVICE = {
  no_candidates: "No candidate is alive, so the work is not running. Check that the workload runs and can reach Redis.",
  no_leader: "There are candidates, but none has taken over. Their logs say what they are waiting for.",
  quarantined: "Redis is new or has lost its data. It grants no lease until every forgotten one has run out.",
  renewals_late: "The leader has missed renewals. If it is dead or cut off, it is replaced when its lease ends.",
  work_failed: "The last work to end exited with an error. The history says where it ran.",
  flapping: "Leaderships keep expiring or failing. Check the work's log, Redis's latency and CPU limits.",
  no_standby: "Nobody could take over if the leader stopped.",
};
/** How long to wait before asking again for a history that could not be read. */
const RETRY_MS = 2000;

const pane = byId("detail");

/** @type {{ key?: string, election?: Election, stale?: boolean, known?: Dossier, problem?: string }} */
let shown = {};

/**
 * @param {string | undefined} key
 * @param {Election | undefined} election
 * @param {boolean} stale
 */
export function drawDetail(key, election, stale) {
  if (key === shown.key && election === shown.election && stale === shown.stale) {
    if (election) setLease(pane.querySelector(".lease"), election);
    return;
  }
  if (key !== shown.key) pane.scrollTop = 0;
  shown = { key, election, stale, known: key === shown.key ? shown.known : undefined };
  draw();
  void load();
}

async function load() {
  const asked = shown;
  if (asked.election?.kind !== "election" || asked.stale) return;
  try {
    Object.assign(asked, { known: await dossier(asked.election), problem: undefined });
  } catch (error) {
    asked.problem = sentence(error);
    setTimeout(() => asked === shown && load(), RETRY_MS);
  }
  if (asked.key !== shown.key) return;
  // An election that changes faster than its history loads still gets one.
  shown.known ??= asked.known;
  draw();
}

function draw() {
  const { key, election } = shown;
  const back = Object.assign(h("a.back", "← All elections"), { href: "#" });
  back.dataset.key = "back";
  const parts = election ? describe(election) : [h("p.faint", key ? `${key} is not here, or no longer.` : "")];
  keepingFocus(pane, () => pane.replaceChildren(back, ...parts));
}

/** @param {Election} election */
function describe(election) {
  const { namespace, name, kind, state, troubles, leader, since, token, lease_ms } = election;
  const fact = (/** @type {string} */ label, /** @type {import("./parts.js").Child[]} */ ...value) =>
    h("div", h("dt", label), h("dd", ...value));
  const title = h("div.title", h("h2", h("span.faint", `${namespace}/`), name), ...badges(election));
  const facts = h(
    "dl",
    fact(kind === "lock" ? "Holder" : "Leader", leader ? h("b.id", leader) : "nobody"),
    since && fact("Since", instant(since), h("span.faint", " · ", age(since))),
    lease_ms !== null && fact(`Lease left, of ${span(lease_ms)}`, lease(election)),
    token !== null && fact("Fencing token", h("span.id", String(token))),
  );
  const advice = troubles.map((trouble) =>
    h("p.note.warn", ADVICE[trouble === "no_leader" && state === "quarantined" ? state : trouble]),
  );
  if (kind === "lock")
    return [title, ...advice, facts, h("p.faint", "A one-off lock. Only its holder can release it.")];
  const { known, problem } = shown;
  return [
    h("div.heading", title, controls(election)),
    ...advice,
    ...orders(election),
    facts,
    h("h3", "Candidates"),
    candidates(election),
    ...(problem ? [h("p.note.bad", `The history could not be read. ${problem}`)] : []),
    ...(known ? drawHistory(known.history, draw) : []),
  ];
}

/** @param {Election} election */
function orders({ state, leader, successor, manual_pause, resource_pause, resumed, since }) {
  const signed = (/** @type {string} */ what, /** @type {Signed} */ { by, at }, more = "") =>
    h("p.note.hold", `${what} by ${by} at `, instant(at), `. ${more}`);
  return [
    manual_pause && signed("Paused", manual_pause),
    resource_pause &&
      signed("Paused", resource_pause, "To lift this, set spec.paused to false on the Election resource."),
    resumed && !since && signed("Resumed", resumed),
    state === "pausing" && h("p.note.hold", `The work of ${leader} is still stopping.`),
    state === "handing_over" &&
      h("p.note.hold", `The work of ${leader} is stopping, for ${successor ?? "another candidate"} to take over.`),
  ].flatMap((note) => note || []);
}

/**
 * @param {string} label
 * @param {Election} election
 * @param {Action} action
 * @param {boolean} possible
 */
function control(label, election, action, possible) {
  const key = action.verb === "transfer" ? `transfer ${action.to}` : action.verb.replace("resume", "pause");
  const element = button(label, `${keyOf(election)} ${key}`, () => void steer(election, action));
  element.disabled = !possible || shown.stale || !shown.known?.may_steer;
  return element;
}

/** @param {Election} election */
function controls(election) {
  const { state, candidates, manual_pause } = election;
  return h(
    "div.buttons",
    shown.known?.may_steer === false && h("span.faint", "You may only view"),
    control("Step down", election, { verb: "step-down" }, state === "led" && candidates.length > 1),
    manual_pause
      ? control("Resume", election, { verb: "resume" }, true)
      : control("Pause", election, { verb: "pause" }, true),
  );
}

/** @param {Election} election */
function candidates(election) {
  const rows = election.candidates.map(({ id, host, version, priority, leading }) => {
    const transfer = control("Transfer here", election, { verb: "transfer", to: id }, election.state === "led");
    transfer.ariaLabel = `Transfer here: ${id}`;
    const role = leading ? h("span.badge.good", "leader") : transfer;
    return h(
      "tr",
      h("td.id", id),
      h("td", role),
      h("td", String(priority)),
      h("td.id.faint", host),
      h("td.faint", version),
    );
  });
  return rows.length ? table(["Id", "Role", "Priority", "Host", "Version"], rows) : h("p.faint", "None is alive.");
}
