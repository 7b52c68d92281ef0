// The small parts of which the page is made. Whatever a user named enters the page as a text node.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Makes an element from a tag with classes, such as `span.badge.bad`.
 * @param {string} selector
 * @param {...Child} children
 */
export function h(selector, ...children) {
  const [tag = "div", ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flatMap((child) => child || []));
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * Leaves the same text alone, so that it stays selected and is not announced again.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Makes a change that may move or replace the focused element, and puts the focus back on it or on its like.
 * @param {HTMLElement} container
 * @param {() => void} change
 */
export function keepingFocus(container, change) {
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement && container.contains(focused) && focused.dataset.key;
  change();
  if (!key || document.activeElement === focused) return;
  const like = container.querySelector(`[data-key="${CSS.escape(key)}"]:not(:disabled)`);
  (like instanceof HTMLElement ? like : container).focus({ preventScroll: true });
}

/**
 * @param {string} label
 * @param {string} key Tells it from the other buttons, across renderings.
 * @param {() => void} onclick
 */
export function button(label, key, onclick) {
  const element = Object.assign(document.createElement("button"), { type: "button", textContent: label, onclick });
  element.dataset.key = key;
  return element;
}

/**
 * @param {string[]} headings
 * @param {HTMLElement[]} rows
 */
export function table(headings, rows) {
  const head = h("thead", h("tr", ...headings.map((heading) => h("th", heading))));
  return h("div.table", h("table", head, h("tbody", ...rows)));
}

/** The server's clock, in milliseconds. It is nearer to the candidates' than the browser's is. */
export const clock = { offset: 0, now: () => Date.now() + clock.offset };

/**
 * Milliseconds since 1970, with the fraction that `Date` drops.
 * @param {string} time
 */
export const millis = (time) => Date.parse(time) + Number(time.slice(23, 26)) / 1000;

/**
 * A length of time, in its two largest units at most.
 * @param {number} ms
 */
export function span(ms) {
  const seconds = Math.floor(ms / 1000);
  if (ms < 10) return `${Math.max(ms, 0).toFixed(1)} ms`;
  if (ms < 1000) return `${Math.floor(ms)} ms`;
  if (seconds < 10) return `${Math.floor(ms / 100) / 10} s`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  if (seconds < 86400) return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
  return `${Math.floor(seconds / 86400)} d ${Math.floor(seconds / 3600) % 24} h`;
}

/**
 * An instant in the browser's time zone. Its tooltip has it in UTC, as the logs do.
 * @param {string} time
 */
export function instant(time) {
  const date = new Date(time);
  const day = date.toDateString() === new Date(clock.now()).toDateString() ? {} : DAY;
  return Object.assign(h("time", date.toLocaleString(undefined, { ...day, ...TIME })), { title: time });
}
/** @type {Intl.DateTimeFormatOptions} */
const DAY = { month: "short", day: "numeric" };
/** @type {Intl.DateTimeFormatOptions} */
const TIME = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };

/**
 * The time since then, which `tick` keeps up to date.
 * @param {string} time
 */
export function age(time) {
  const element = h("span", ageText(time));
  element.dataset.since = time;
  return element;
}

/** @param {string} time */
function ageText(time) {
  const seconds = Math.floor((clock.now() - millis(time)) / 1000);
  return seconds < 1 ? "0 s" : span(seconds * 1000);
}

/** Moves every age on. */
export function tick() {
  for (const element of document.querySelectorAll("[data-since]")) {
    setText(element, ageText(element.getAttribute("data-since") ?? ""));
  }
}

/** @param {string} label */
export const words = (label) => label.replaceAll("_", " ");

/** @param {unknown} cause An error, or its message. */
export function sentence(cause) {
  const text = cause instanceof Error ? cause.message : String(cause);
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

/** @param {Election} election */
export const keyOf = ({ namespace, name }) => `${namespace}/${name}`;

/** @param {string} trouble */
const isOutage = (trouble) => trouble === "no_leader" || trouble === "no_candidates";

/** The tones of elections, in the order in which they are listed. */
export const TONES = ["bad", "warn", "hold", "good", "quiet"];

/** @param {Election} election */
export function tone({ troubles, state }) {
  if (troubles.length) return troubles.some(isOutage) ? "bad" : "warn";
  if (state === "led") return "good";
  return state === "held" || state === "finished" ? "quiet" : "hold";
}

/**
 * What is unusual about an election, in words.
 * @param {Election} election
 */
export function badges({ kind, state, troubles }) {
  const plain = state === "led" || state === "leaderless";
  const label = h(
    state === "held" || state === "finished" ? "span.badge" : "span.badge.hold",
    kind === "lock" ? kind : words(state),
  );
  const warnings = troubles.map((trouble) => h(`span.badge.${isOutage(trouble) ? "bad" : "warn"}`, words(trouble)));
  return plain ? warnings : [label, ...warnings];
}

/**
 * A gauge of the lease that is left, which `setLease` moves.
 * @param {Election} election
 */
export function lease(election) {
  const gauge = h("span.lease", h("span.gauge"), h("span"));
  setLease(gauge, election);
  return gauge;
}

/**
 * @param {Element | null} gauge
 * @param {Election} election
 */
export function setLease(gauge, { remaining_ms, lease_ms }) {
  if (!(gauge instanceof HTMLElement) || !gauge.lastElementChild || !lease_ms) return;
  gauge.style.setProperty("--left", String((remaining_ms ?? 0) / lease_ms));
  gauge.title = `Time left of the ${span(lease_ms)} lease`;
  setText(gauge.lastElementChild, span(remaining_ms ?? 0));
}
