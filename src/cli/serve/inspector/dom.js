// Building elements. A string only ever becomes a text node, so stored text is shown as text.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {string | number | boolean | null | undefined | ((event: Event) => unknown)} Setting */

/**
 * A function listens to the event of its name, `--name` is a CSS variable, and the rest are attributes.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Record<string, Setting>} settings
 * @returns {E}
 */
function set(element, settings) {
  for (const [name, value] of Object.entries(settings)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else if (value || value === 0) element.setAttribute(name, value === true ? "" : String(value));
  }
  return element;
}

/**
 * Replaces an element's children. If the keyboard was on one with a `data-key`, it moves to that one's successor.
 * @template {Element} E
 * @param {E} element
 * @param {(Child | Child[])[]} children
 * @returns {E}
 */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  element.replaceChildren(...children.flat().flatMap((child) => (child ? [child] : [])));
  if (key) keyed(element, key)?.focus({ preventScroll: true });
  return element;
}

/** @type {(within: Element, key: string) => HTMLElement | null} */
export const keyed = (within, key) => within.querySelector(`[data-key="${CSS.escape(key)}"]`);

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, Setting>} settings
 * @param {(Child | Child[])[]} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export const h = (tag, settings = {}, ...children) => fill(set(document.createElement(tag), settings), ...children);

/** @type {(tag: keyof SVGElementTagNameMap, settings: Record<string, Setting>, ...children: Child[]) => SVGElement} */
export const svg = (tag, settings, ...children) =>
  fill(set(document.createElementNS("http://www.w3.org/2000/svg", tag), settings), children);

/** @type {(label: Child | Child[], click: () => unknown, settings?: Record<string, Setting>) => HTMLButtonElement} */
export const button = (label, click, settings = {}) => h("button", { type: "button", click, ...settings }, label);

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/** @type {(heading: string, ...advice: Child[]) => HTMLElement} */
export const blank = (heading, ...advice) => h("div", { class: "blank" }, h("h2", {}, heading), h("p", {}, advice));

/**
 * Text with some stretches marked.
 * @param {string} text
 * @param {[number, number][]} ranges In order. What lies outside the text, or in an earlier range, is left out.
 * @returns {Child[]}
 */
export function marked(text, ranges) {
  /** @type {Child[]} */
  const pieces = [];
  let at = 0;
  for (const range of ranges) {
    const [start, end] = [Math.max(at, range[0]), Math.min(text.length, range[1])];
    if (start >= end) continue;
    pieces.push(text.slice(at, start), h("mark", {}, text.slice(start, end)));
    at = end;
  }
  return [...pieces, text.slice(at)];
}

/**
 * Leaves alone a control that has the value already, whose caret would otherwise move.
 * @type {(control: HTMLInputElement | HTMLSelectElement, value?: string) => void}
 */
export function setValue(control, value = "") {
  if (control.value !== value) control.value = value;
}

/** @type {(select: HTMLSelectElement, names: (?string | undefined)[]) => HTMLSelectElement} */
export function offer(select, names) {
  const options = [...new Set(names)].map((name) => name && new Option(name, name));
  return fill(select, new Option("Any", ""), options);
}

/** @type {(error: unknown) => HTMLElement} */
export const problem = (error) =>
  h("p", { class: "problem", role: "alert" }, error instanceof Error ? error.message : String(error));

/**
 * Makes a loader that shows in `element` only the outcome of its latest call, whichever call ends last.
 * @param {HTMLElement} element
 * @returns {(load: () => Promise<Child | Child[]>) => Promise<void>}
 */
export function loader(element) {
  let calls = 0;
  return async (load) => {
    const call = ++calls;
    element.ariaBusy = "true";
    const outcome = await load().catch(problem);
    if (call === calls) fill(element, outcome).ariaBusy = "false";
  };
}

/**
 * Lets the up and down arrows move through the elements inside `element` that match `selector`.
 * @template {HTMLElement} E
 * @param {E} element
 * @returns {E}
 */
export function withArrows(element, selector = ".stop") {
  element.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const stops = [...element.querySelectorAll(selector)];
    const here = event.target instanceof Element ? stops.indexOf(event.target) : -1;
    const next = step && here >= 0 && stops[here + step];
    if (!(next instanceof HTMLElement)) return;
    event.preventDefault();
    next.focus();
  });
  return element;
}
