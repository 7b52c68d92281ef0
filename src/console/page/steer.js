// Asks before an action, carries it out, and tells what came of it.

import { act } from "./api.js";
import { button, byId, h, keyOf } from "./parts.js";

/** How long the news of a success stays. That of a failure stays until it is dismissed. */
const NOTICE_MS = 10_000;

const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("confirm"));

/**
 * @param {Election} election
 * @param {Action} action
 */
function explain(election, action) {
  const stops = election.leader
    ? `The work of ${election.leader} gets SIGTERM, and SIGKILL after its grace period. `
    : "";
  switch (action.verb) {
    case "transfer":
      return {
        label: "Transfer",
        title: `Transfer ${keyOf(election)} to ${action.to}?`,
        text: `${stops}Then ${action.to} takes over.`,
      };
    case "step-down":
      return {
        label: "Step down",
        title: `Hand ${keyOf(election)} over?`,
        text: `${stops}Then another candidate takes over.`,
      };
    case "pause":
      return {
        label: "Pause",
        title: `Pause ${keyOf(election)}?`,
        text: `${stops}No work runs anywhere until it is resumed.`,
      };
    case "resume": {
      const text = election.resource_pause
        ? "Its Election resource will still keep it paused."
        : "A leader is elected, and its work starts.";
      return { label: "Resume", title: `Resume ${keyOf(election)}?`, text };
    }
  }
}

/**
 * @param {ReturnType<typeof explain>} question
 * @returns {Promise<boolean>}
 */
function confirmed({ label, title, text }) {
  byId("confirm-title").textContent = title;
  byId("confirm-text").textContent = text;
  Object.assign(byId("confirm-yes"), { textContent: label, onclick: () => dialog.close("yes") });
  byId("confirm-yes").classList.toggle("danger", label === "Pause");
  byId("confirm-no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

/**
 * @param {Election} election As the user sees it.
 * @param {Action} action
 */
export async function steer(election, action) {
  const question = explain(election, action);
  if (!(await confirmed(question))) return;
  const text = h("span", `${question.label} of ${keyOf(election)} is under way…`);
  const notice = h(
    "div.note.hold",
    text,
    button("Dismiss", "dismiss", () => notice.remove()),
  );
  byId("notices").append(notice);
  try {
    text.textContent = await act(election, action);
    notice.classList.replace("hold", "good");
    setTimeout(() => notice.remove(), NOTICE_MS);
  } catch (error) {
    text.textContent = `${question.label}: ${error instanceof Error ? error.message : error}.`;
    notice.classList.replace("hold", "bad");
    byId("notices").append(notice);
  }
}
