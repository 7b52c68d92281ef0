// The list of elections and locks: filtered, the troubled first, and drawn only as far as it is asked for.

import { TONES, age, badges, byId, h, keepingFocus, keyOf, lease, setLease, setText, tone, words } from "./parts.js";

/** How many rows are drawn at first, and how many more on request. */
const PAGE = 100;

const [search, namespaces, rows, more] = [byId("search"), byId("namespace"), byId("rows"), byId("more")];

/** @type {WeakMap<Election, HTMLElement>} */
const drawn = new WeakMap();
let limit = PAGE;

/**
 * Calls `redraw` when the filters change, and lets the keyboard move through the rows.
 * @param {() => void} redraw
 */
export function wireList(redraw) {
  search.oninput = namespaces.onchange = () => {
    limit = PAGE;
    redraw();
  };
  more.onclick = () => {
    limit += PAGE;
    redraw();
    rows.children[limit - PAGE]?.querySelector("a")?.focus();
  };
  byId("overview").onkeydown = (event) => {
    const stops = [search, ...rows.querySelectorAll("a")];
    const at = stops.findIndex((stop) => stop === event.target);
    if (at === 0 && event.key === "Enter") stops[1]?.click();
    if (at < 0 || (event.key !== "ArrowDown" && event.key !== "ArrowUp")) return;
    event.preventDefault();
    stops[at + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  };
}

/** Puts the focus on the chosen row. */
export function focusList() {
  const chosen = rows.querySelector("[aria-current=true]");
  (chosen instanceof HTMLElement ? chosen : search).focus();
}

/**
 * The elections that pass the filters, in order.
 * @param {Iterable<Election>} elections
 */
export function shortlist(elections) {
  const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const passes = (/** @type {Election} */ election) => {
    if (namespaces.value && election.namespace !== namespaces.value) return false;
    const { kind, state, troubles, leader, candidates } = election;
    const labels = [kind === "lock" ? kind : "", state, ...troubles].map(words);
    const text = [keyOf(election), leader, ...candidates.map(({ id }) => id), ...labels].join("\n").toLowerCase();
    return terms.every((term) => text.includes(term));
  };
  const ranked = [...elections].filter(passes).map((election) => ({ election, rank: rank(election) }));
  return ranked.sort((a, b) => (a.rank < b.rank ? -1 : 1)).map(({ election }) => election);
}

/**
 * Running alone may be meant, so it comes after the other warnings.
 * @param {Election} election
 */
function rank(election) {
  const alone = election.troubles[0] === "no_standby";
  return `${TONES.indexOf(tone(election))}${Number(alone)}${election.namespace} ${election.name}`;
}

/**
 * @param {Map<string, Election>} elections
 * @param {Election[]} matches
 * @param {string | undefined} chosen
 */
export function drawList(elections, matches, chosen) {
  drawNamespaces(elections);
  const wanted = matches.slice(0, limit).map((election) => {
    const item = drawn.get(election) ?? row(election);
    drawn.set(election, item);
    setLease(item.querySelector(".lease"), election);
    item.firstElementChild?.setAttribute("aria-current", String(keyOf(election) === chosen));
    return item;
  });
  keepingFocus(rows, () => {
    // Rows that stay are not touched, so a click that has begun on one still lands.
    const stays = new Set(/** @type {Element[]} */ (wanted));
    for (const item of [...rows.children]) if (!stays.has(item)) item.remove();
    wanted.forEach((item, at) => rows.children[at] === item || rows.insertBefore(item, rows.children[at] ?? null));
  });
  more.hidden = matches.length <= limit;
  setText(more, `Show more (${matches.length - limit} left)`);
  byId("empty").hidden = matches.length > 0;
  setText(byId("empty"), elections.size ? "Nothing matches." : "There are no elections or locks that you may see.");
  drawSummary(matches);
}

/** @param {Election[]} matches */
function drawSummary(matches) {
  const count = (/** @type {(election: Election) => unknown} */ test) => matches.filter(test).length;
  const [locks, paused] = [count(({ kind }) => kind === "lock"), count(({ paused }) => paused)];
  const troubled = count(({ troubles }) => troubles.length);
  byId("summary").replaceChildren(
    h("span", plural(matches.length - locks, "election"), locks > 0 && `, ${plural(locks, "lock")}`),
    paused ? h("span.hold", `${paused} paused`) : "",
    troubled
      ? h(count((election) => tone(election) === "bad") ? "span.bad" : "span.warn", `${troubled} in trouble`)
      : "",
  );
}

/**
 * @param {number} count
 * @param {string} noun
 */
const plural = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** @param {Map<string, Election>} elections */
function drawNamespaces(elections) {
  const chosen = namespaces.value;
  const names = [...new Set(["", chosen, ...[...elections.values()].map(({ namespace }) => namespace)])].sort();
  if (namespaces.dataset.names === names.join()) return;
  namespaces.dataset.names = names.join();
  namespaces.replaceChildren(
    ...names.map((name) => new Option(name || "All namespaces", name, false, name === chosen)),
  );
}

/** @param {Election} election */
function row(election) {
  const { namespace, name, kind, leader, since, candidates } = election;
  const link = h(
    `a.row.${tone(election)}`,
    h("span.name", h("span.faint", `${namespace}/`), h("b", name)),
    h(
      "span.badges",
      ...badges(election),
      kind === "election" && h("span.faint", plural(candidates.length, "candidate")),
    ),
    h(
      "span.holder",
      leader ? h("span.id", leader) : h("span.faint", "nobody leads"),
      since && h("span.faint", " for ", age(since)),
    ),
    leader && lease(election),
  );
  link.setAttribute("href", `#/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`);
  link.dataset.key = keyOf(election);
  return h("li", link);
}
