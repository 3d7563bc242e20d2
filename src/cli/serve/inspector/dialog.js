// Asking before the memories are changed, and saying what was done.

/** @import {Child} from "./dom.js" */
import { events, Unanswered } from "./api.js";
import { button, fill, h, problem } from "./dom.js";

const TOAST_MS = 6000;
const UNSURE =
  "No answer came from the server. It did all of this or none of it: close this to see which, or try again.";
let toastTimer = 0;

export const toast = h("p", { class: "toast", role: "status" });

/**
 * The dialog that is open. It is `unsure` once a request has had no answer.
 * @type {?{dialog: HTMLDialogElement, title: string, isWorking: boolean, isUnsure: boolean}}
 */
let asking = null;

/**
 * Says what would be lost if the page were cleared now: the open dialog, and then each thing that was typed in it.
 * @returns {string[]}
 */
export function unsaved() {
  if (!asking) return [];
  const { dialog, title, isWorking, isUnsure } = asking;
  const typed = [...dialog.querySelectorAll(".field")].flatMap((field) => {
    const input = field.querySelector("input");
    return input && !input.disabled && input.value !== input.defaultValue ? `${field.textContent}: ${input.value}` : [];
  });
  return [`“${title}” ${isWorking || isUnsure ? "may not have been" : "was not"} carried out.`, ...typed];
}

/** Closes the open dialog, unless it is working. */
export function dismiss() {
  if (asking && !asking.isWorking) asking.dialog.close();
}

/**
 * It cannot be closed while `act` runs, since that would not stop it. It stays open, with the cause, if `act` fails.
 * @param {{title: string, verb: string, working: string, isFinal?: boolean}} question What is final starts on Cancel.
 * @param {Child[]} content
 * @param {() => Promise<string>} act Gives the words for what it did.
 */
export function ask({ title, verb, working, isFinal }, content, act) {
  const [fields, failure] = [h("fieldset", {}, content), h("div")];
  const progress = h("p", { class: "working", role: "status" });
  const confirm = h("button", { class: isFinal ? "primary danger" : "primary" }, verb);
  const cancel = button("Cancel", dismiss, { autofocus: isFinal });
  const form = h("form", { submit }, h("h2", {}, title), fields, failure, progress, h("footer", {}, cancel, confirm));
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, cancel: holdOpen, close: closed }, form);
  const self = { dialog, title, isWorking: false, isUnsure: false };
  let isDone = false;

  /** @param {boolean} isWorking */
  function setWorking(isWorking) {
    // The button stays enabled for the browser, so that the keyboard has somewhere to be.
    confirm.focus();
    confirm.ariaDisabled = String(isWorking);
    self.isWorking = fields.disabled = cancel.disabled = isWorking;
    dialog.setAttribute("closedby", isWorking ? "none" : "closerequest");
    fill(progress, isWorking && [h("progress"), working]);
  }

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    if (self.isWorking) return;
    fill(failure);
    setWorking(true);
    try {
      toast.textContent = await act();
      clearTimeout(toastTimer);
      toastTimer = setTimeout(() => fill(toast), TOAST_MS);
      isDone = true;
    } catch (error) {
      self.isUnsure ||= error instanceof Unanswered;
      fill(failure, problem(error instanceof Unanswered ? UNSURE : error));
    }
    setWorking(false);
    if (isDone) dialog.close();
  }

  /** @param {Event} event */
  function holdOpen(event) {
    if (self.isWorking) event.preventDefault();
  }

  function closed() {
    // A browser that lacks `closedby` lets a second Esc through.
    if (self.isWorking) return dialog.showModal();
    dialog.remove();
    if (asking === self) asking = null;
    if (isDone || self.isUnsure) events.dispatchEvent(new Event("changed"));
  }

  asking = self;
  document.body.append(dialog);
  dialog.showModal();
}
