// The panel beside a view, which shows one episode or fact. Pages opened from within it stack.

/** @import {Child} from "./dom.js" */
import { button, fill, h, keyed, loader } from "./dom.js";

/** @typedef {{title: string, load: () => Promise<Child[]>}} Page */

const head = h("header");
const body = h("div", { class: "panel-body" });
const load = loader(body);
/** @type {Page[]} */
let pages = [];
/** @type {Element | null} */
let opener = null;

export const panel = h("aside", { "aria-label": "Details", tabindex: -1, hidden: true }, head, body);

async function show() {
  const [page, previous] = [pages.at(-1), pages.at(-2)];
  if (!page) return;
  fill(
    head,
    previous && button("←", back, { class: "quiet", "aria-label": `Back to ${previous.title}` }),
    h("h2", {}, page.title),
    button(["Close ", h("kbd", {}, "Esc")], close, { class: "quiet" }),
  );
  panel.hidden = false;
  panel.focus();
  await load(page.load);
  body.scrollTop = 0;
  body.querySelector(".turns [aria-current]")?.scrollIntoView({ block: "nearest" });
}

/** @param {Element | null} from */
function restart(from) {
  opener?.classList.remove("opener");
  [pages, opener] = [[], from];
  opener?.classList.add("opener");
}

function back() {
  pages.pop();
  return show();
}

/** @type {(page: Page) => Promise<void>} */
export function open(page) {
  if (!panel.contains(document.activeElement)) restart(document.activeElement);
  pages.push(page);
  return show();
}

/** Gives the keyboard back to whatever opened it, though that has been drawn anew. */
export function close() {
  if (panel.hidden) return;
  const key = opener?.getAttribute("data-key");
  const target = key ? keyed(document.body, key) : opener;
  restart(null);
  panel.hidden = true;
  load(async () => null);
  if (target instanceof HTMLElement) target.focus();
}
