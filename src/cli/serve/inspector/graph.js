// The graph view: the facts around one entity, and a list of all, both at the slider's time.

/** @import {Span} from "./history.js" */
/** @import {View} from "./main.js" */
/** @import {State} from "./place.js" */
import { blank, button, fill, h, setValue, withArrows } from "./dom.js";
import { holds, known, loadFacts } from "./history.js";
import { fold, matcher, wordsOf } from "./matching.js";
import { paged } from "./pager.js";
import { open } from "./panel.js";
import { edit, go } from "./place.js";
import { timeSlider } from "./slider.js";
import { drawTree } from "./tree.js";
import { count, day, figure, period, phrase } from "./words.js";

const ENTITIES = 8;

/** @type {(root: string) => void} */
const centre = (root) => go({ state: { root } });

/** @type {(span: Span, opener: string) => void} */
const inspect = ({ id }, opener) => open({ fact: id }, opener, { selected: id });

/** @type {(name: string, root: string) => HTMLElement} */
function chip(name, root) {
  const label = [h("bdi", {}, name), h("small", {}, figure(known().about(name).length))];
  return button(label, () => centre(name), { "aria-pressed": String(name === root), "data-key": `entity-${name}` });
}

/** @type {(span: Span, time: number, sought: string[]) => HTMLElement} */
function row(span, time, sought) {
  const { id, subject, wing } = span;
  const choose = () => open({ fact: id }, id, { root: subject, selected: id });
  const cells = [phrase(span, sought), wing && h("bdi", { class: "tag" }, wing), h("small", {}, period(span))];
  const state = holds(span, time) ? "holds" : "absent";
  return h("li", {}, button(cells, choose, { class: `fact stop ${state}`, "data-key": id }));
}

/** @returns {View} */
export function graphView() {
  const find = h("input", { type: "search", "aria-label": "Find facts", placeholder: "Find a person, place or fact" });
  const everything = h("input", { type: "checkbox" });
  const entities = h("div", { class: "chips", role: "group", "aria-label": "Entities" });
  const tree = withArrows(h("div", { class: "graph", role: "group", "aria-label": "Graph" }));
  const summary = h("h2", { class: "summary", "aria-live": "polite" });
  const list = withArrows(h("div"));
  const [controls, content] = [h("div"), h("div")];
  const head = h("div", { class: "list-head" }, summary, h("label", { class: "check" }, everything, "At any time"));
  const filled = h("div", {}, entities, h("div", { class: "card" }, controls, tree), head, list);
  const empty = blank("No facts yet", "They appear as episodes are read.");
  /** @type {ReturnType<typeof timeSlider>} */
  let slider;

  /** @param {State} state */
  function draw(state) {
    const history = known();
    setValue(find, state.find);
    everything.checked = Boolean(state.everything);
    const wanted = history.spans.length > 0 ? filled : empty;
    if (!wanted.isConnected) fill(content, wanted);
    const root = state.root && history.byEntity.has(state.root) ? state.root : history.entities[0];
    if (!root) return;

    const moment = slider.show(state.time);
    const time = moment?.time ?? history.now;
    const matches = matcher(state.find);
    const names = state.find ? history.entities.filter((name) => matches(fold(name))) : history.entities;
    fill(entities, ...names.slice(0, ENTITIES).map((name) => chip(name, root)));
    fill(tree, drawTree(history, { root, time, selected: state.selected ?? null }, { centre, inspect }));

    const found = history.spans.filter((span) => (everything.checked || holds(span, time)) && matches(span.words));
    const when = moment?.date ? `on ${day(moment.date)}` : "now";
    summary.textContent = `${count(found.length, "fact")} ${everything.checked ? "at any time" : when}`;
    const { shown, pager } = paged(found.reverse(), false);
    const rows = shown.map((span) => row(span, time, wordsOf(state.find)));
    fill(list, h("ol", { class: "facts" }, rows), pager);
  }

  find.addEventListener("input", () => edit({ find: find.value, page: "" }));
  everything.addEventListener("change", () => edit({ everything: everything.checked ? "on" : "", page: "" }));

  return {
    element: h("div", { class: "wide" }, h("div", { class: "query" }, find, h("kbd", {}, "/")), content),
    async load() {
      await loadFacts();
      if (known().spans.length === 0) for (const part of [entities, tree, list]) fill(part);
      slider = timeSlider(known().moments, (time) => edit({ time, page: "" }));
      fill(controls, slider.element);
    },
    draw,
  };
}
