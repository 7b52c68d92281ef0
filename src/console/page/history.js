// An election's leaderships, as a timeline and as a table, with the gaps between them.

import { age, button, clock, h, instant, millis, span, table, words } from "./parts.js";

/** How far back the timeline can look, in milliseconds. */
const RANGES = { "5 min": 300_000, "1 h": 3_600_000, "24 h": 86_400_000, All: Infinity };
/** The most leaders with a lane of their own. Pods come and go, so older ones share a lane. */
const LANES = 6;

/** @typedef {{ from: number, to: number | null, tone: string, title: string }} Bar */

let range = Infinity;
/** Positions count from here, since CSS has too few digits for times since 1970. */
const origin = Date.now();

/** Moves the timeline on. Its bars are placed by CSS, from the present and the window. */
export function moveTimeline() {
  const timeline = document.querySelector(".timeline");
  if (timeline instanceof HTMLElement) timeline.style.setProperty("--now", String(clock.now() - origin));
}

/**
 * @param {Leadership[]} history Newest first.
 * @param {() => void} redraw
 */
export function drawHistory(history, redraw) {
  const oldest = history.at(-1);
  if (!oldest) return [h("h3", "History"), h("p.faint", "No leadership is on record.")];
  const ranges = Object.entries(RANGES).map(([label, ms]) => {
    const choice = button(label, label, () => {
      range = ms;
      redraw();
    });
    choice.ariaPressed = String(ms === range);
    return choice;
  });
  return [h("div.heading", h("h3", "History"), h("div.ranges", ...ranges)), timeline(history, oldest), log(history)];
}

/** @param {Leadership} leadership */
function toneOfEnd({ reason, exit_status }) {
  if (reason === "expired" || exit_status) return "bad";
  return reason === "paused" || reason === "transferred" ? "hold" : "quiet";
}

/** @param {Leadership} leadership */
function whyEnded({ reason, exit_status, by }) {
  return (
    words(reason ?? "leading") + (exit_status === null ? "" : ` with status ${exit_status}`) + (by ? ` by ${by}` : "")
  );
}

/**
 * @param {Leadership[]} history
 * @param {Leadership} oldest
 */
function timeline(history, oldest) {
  /** @type {Map<string, Bar[]>} */
  const lanes = new Map();
  /** @type {[Bar[], Bar[]]} */
  const [others, gaps] = [[], []];
  history.forEach((leadership, at) => {
    const { id, start, end } = leadership;
    if (end && millis(end) < clock.now() - range) return;
    if (!lanes.has(id) && lanes.size < LANES) lanes.set(id, []);
    const [to, next] = [end ? millis(end) : null, history[at - 1]];
    (lanes.get(id) ?? others).push({
      from: millis(start),
      to,
      tone: end ? "past" : "good",
      title: `${id}: ${whyEnded(leadership)}`,
    });
    if (to === null) return;
    const title = `${next ? span(millis(next.start) - to) : "Still"} without a leader: ${whyEnded(leadership)}`;
    gaps.push({ from: to, to: next ? millis(next.start) : null, tone: toneOfEnd(leadership), title });
  });
  const whole = range === Infinity;
  const figure = h(
    "div.timeline",
    ...[...lanes].sort(([a], [b]) => a.localeCompare(b)).flatMap(([id, bars]) => lane(h("span.id", id), bars)),
    ...(others.length ? lane(h("span.faint", "earlier leaders"), others) : []),
    ...lane(h("span.faint", "no leader"), gaps),
    h(
      "div.axis.faint",
      h("span", whole ? age(oldest.start) : span(range).replace(/ 0 \w+$/, ""), " ago"),
      h("span", "now"),
    ),
  );
  figure.style.setProperty("--now", String(clock.now() - origin));
  figure.style.setProperty("--start", whole ? String(millis(oldest.start) - origin) : `calc(var(--now) - ${range})`);
  return Object.assign(figure, { role: "img", ariaLabel: "Timeline of the leaderships in the table below" });
}

/**
 * @param {HTMLElement} label
 * @param {Bar[]} bars
 */
function lane(label, bars) {
  const draw = (/** @type {Bar} */ { from, to, tone, title }) => {
    const bar = Object.assign(h(`span.bar.${tone}`), { title });
    bar.style.setProperty("--from", String(from - origin));
    bar.style.setProperty("--to", to === null ? "var(--now)" : String(to - origin));
    return bar;
  };
  return [Object.assign(label, { title: label.textContent }), h("div.lane", ...bars.map(draw))];
}

/** @param {Leadership[]} history */
function log(history) {
  const rows = history.map((leadership, at) => {
    const [{ id, start, end, token }, next] = [leadership, history[at - 1]];
    const gap = end && (next ? span(millis(next.start) - millis(end)) : h("span", age(end), " so far"));
    return h(
      "tr",
      h("td.id", id),
      h("td", instant(start)),
      h("td", end ? span(millis(end) - millis(start)) : age(start)),
      h(`td.why.${end ? toneOfEnd(leadership) : "good"}`, whyEnded(leadership)),
      h("td", gap),
      h("td.id.faint", String(token)),
    );
  });
  return table(["Leader", "From", "For", "Ended", "Gap after", "Token"], rows);
}
