// A long list, a page at a time.

import { button, h } from "./dom.js";
import { go, state } from "./place.js";
import { figure } from "./words.js";

const PAGE = 50;

/**
 * The page that the view's state names, and the buttons that turn it.
 * @template T
 * @param {T[]} items
 * @param {boolean} isAtTop Whether the list begins the view, which a new page is then read from.
 */
export function paged(items, isAtTop) {
  const pages = Math.ceil(items.length / PAGE);
  const page = Math.max(0, Math.min(Number(state().page) || 0, pages - 1));

  /** @type {(label: string, to: number) => HTMLElement} */
  function turn(label, to) {
    const exists = to >= 0 && to < pages;
    const click = () => exists && go({ state: { page: String(to) }, ...(isAtTop && { scroll: 0 }) });
    return button(label, click, { "data-key": label, "aria-disabled": String(!exists) });
  }

  const position = h("small", {}, `Page ${figure(page + 1)} of ${figure(pages)}`);
  return {
    shown: items.slice(page * PAGE, (page + 1) * PAGE),
    pager: pages > 1 && h("footer", { class: "pager" }, turn("Newer", page - 1), position, turn("Older", page + 1)),
  };
}
