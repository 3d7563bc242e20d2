// Asking before the memories are changed, and saying what was done.

/** @import {Child} from "./dom.js" */
import { events } from "./api.js";
import { button, fill, h, problem } from "./dom.js";

const TOAST_MS = 6000;
let toastTimer = 0;

export const toast = h("p", { class: "toast", role: "status" });

/**
 * Stays open, with the cause, if `act` fails.
 * @param {{title: string, verb: string, isFinal?: boolean}} question What is final starts on Cancel.
 * @param {Child[]} content
 * @param {() => Promise<string>} act Gives the words for what it did.
 */
export function ask({ title, verb, isFinal }, content, act) {
  const failure = h("div");
  const confirm = h("button", { class: isFinal ? "primary danger" : "primary" }, verb);
  const cancel = button("Cancel", () => dialog.close(), { autofocus: isFinal });

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      toast.textContent = await act();
      clearTimeout(toastTimer);
      toastTimer = setTimeout(() => fill(toast), TOAST_MS);
      dialog.close();
      events.dispatchEvent(new Event("changed"));
    } catch (error) {
      fill(failure, problem(error));
      confirm.disabled = false;
    }
  }

  const form = h("form", { submit }, h("h2", {}, title), content, failure, h("footer", {}, cancel, confirm));
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, close: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}
