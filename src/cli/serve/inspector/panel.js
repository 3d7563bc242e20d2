// The panel beside a view, which shows one episode or fact. Pages opened from within it stack.

/** @import {Child} from "./dom.js" */
/** @import {Page, State} from "./place.js" */
import { button, fill, h, loader } from "./dom.js";
import { amend, go, here } from "./place.js";

const head = h("header");
const body = h("div", { class: "panel-body" });
const load = loader(body);
let shown = "[]";

export const panel = h("aside", { "aria-label": "Details", tabindex: -1, hidden: true }, head, body);

/** @type {(page: Page, opener: string, state?: State) => void} */
export const open = (page, opener, state) => go({ pages: [page], opener, state });

/** @type {(page: Page) => void} */
export const stack = (page) => go({ pages: [...here().pages, page] });

export function close() {
  if (here().pages.length > 0) go({ pages: [] });
}

/** Closes it on something that is gone, and leaves no step that leads back there. */
export const closeForGood = () => amend({ pages: [] });

/**
 * Puts a fact in the place of the one that it corrects.
 * @param {string} fact
 */
export function replaceTop(fact) {
  const { pages, opener } = here();
  amend({ pages: [...pages.slice(0, -1), { fact }], opener: opener?.replace(pages.at(-1)?.fact ?? "", fact) });
}

/** @type {(page: Page) => string} */
const titleOf = ({ episode }) => (episode ? "Conversation" : "Fact");

/** @returns {boolean} Whether it was open. */
export function hide() {
  const wasOpen = !panel.hidden;
  [panel.hidden, shown] = [true, "[]"];
  load(async () => null);
  return wasOpen;
}

/**
 * Shows the top page of the present place.
 * @param {(page: Page) => Promise<Child[]>} read
 * @param {boolean} isStale If so, it is read again, and neither takes the keyboard nor scrolls.
 */
export async function show(read, isStale) {
  const { pages } = here();
  const [page, previous, wanted] = [pages.at(-1), pages.at(-2), JSON.stringify(pages)];
  if (!page || (wanted === shown && !isStale)) return;
  const isNew = panel.hidden || !isStale;
  const back = () => go({ pages: pages.slice(0, -1) });
  fill(
    head,
    previous && button("←", back, { class: "quiet", "aria-label": `Back to ${titleOf(previous)}`, "data-key": "back" }),
    h("h2", {}, titleOf(page)),
    button(["Close ", h("kbd", {}, "Esc")], close, { class: "quiet", "data-key": "close" }),
  );
  [panel.hidden, shown] = [false, wanted];
  if (isNew) panel.focus();
  await load(() => read(page));
  if (shown !== wanted) return;
  if (document.activeElement === document.body) panel.focus();
  if (!isNew) return;
  body.scrollTop = 0;
  const mark = body.querySelector(".turns mark");
  (mark ?? body.querySelector(".turns [aria-current]"))?.scrollIntoView({ block: mark ? "center" : "nearest" });
}
