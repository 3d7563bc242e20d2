// The facts view: the graph and a list, both at the slider's time.

/** @import {Moment, Span} from "./history.js" */
/** @import {View} from "./main.js" */
import { call } from "./api.js";
import { stateFact } from "./corrections.js";
import { blank, button, fill, h, withArrows } from "./dom.js";
import { openFact } from "./fact.js";
import { drawGraph } from "./graph.js";
import { History, holds } from "./history.js";
import { timeSlider } from "./slider.js";
import { count, day, figure, period, phrase } from "./words.js";

const PAGE = 50;
const ENTITIES = 8;

/** @returns {View} */
export function factsView() {
  let history = new History([]);
  /** @type {Moment | undefined} */
  let moment;
  /** @type {?string} */
  let selected = null;
  let root = "user";
  let page = 0;

  const find = h("input", { type: "search", "aria-label": "Find facts", placeholder: "Find a person, place or fact" });
  const everything = h("input", { type: "checkbox" });
  const entities = h("div", { class: "entities", role: "group", "aria-label": "Entities" });
  const graph = withArrows(h("div", { class: "graph", role: "group", "aria-label": "Graph" }));
  const summary = h("h2", { class: "summary", "aria-live": "polite" });
  const list = withArrows(h("div"));
  const content = h("div");

  const time = () => moment?.time ?? history.now;
  /** @type {() => (text: string) => boolean} */
  function matcher() {
    const words = find.value.toLowerCase().split(/\s+/);
    return (text) => words.every((word) => text.includes(word));
  }

  /** @param {string} entity */
  function centre(entity) {
    root = entity;
    showEntities();
    showGraph();
  }

  /** @param {Span} span */
  function inspect(span) {
    selected = span.id;
    showGraph();
    openFact(span.id, history);
  }

  function showGraph() {
    fill(graph, drawGraph(history, { root, time: time(), selected }, { centre, inspect }));
  }

  function showEntities() {
    const matches = matcher();
    const names = history.entities.filter((name) => matches(name.toLowerCase())).slice(0, ENTITIES);
    const chips = names.map((name) => {
      const label = [h("bdi", {}, name), h("small", {}, figure(history.about(name).length))];
      return button(label, () => centre(name), { "aria-pressed": String(name === root), "data-key": `entity-${name}` });
    });
    fill(entities, chips);
  }

  /** @param {Span} span */
  function row(span) {
    const choose = () => {
      centre(span.subject);
      inspect(span);
    };
    const cells = [phrase(span), span.wing && h("bdi", { class: "tag" }, span.wing), h("small", {}, period(span))];
    const state = holds(span, time()) ? "holds" : "absent";
    return h("li", {}, button(cells, choose, { class: `stop ${state}`, "data-key": span.id }));
  }

  function showList(wanted = 0) {
    const matches = matcher();
    const found = history.spans.filter((span) => (everything.checked || holds(span, time())) && matches(span.words));
    const pages = Math.ceil(found.length / PAGE);
    page = Math.max(0, Math.min(wanted, pages - 1));
    const when = moment?.date ? `on ${day(moment.date)}` : "now";
    summary.textContent = `${count(found.length, "fact")} ${everything.checked ? "at any time" : when}`;

    /** @type {(label: string, step: number) => HTMLElement} */
    const turn = (label, step) => {
      const isPastEnd = page + step < 0 || page + step >= pages;
      return button(label, () => showList(page + step), { "data-key": label, "aria-disabled": String(isPastEnd) });
    };
    const shown = found.reverse().slice(page * PAGE, (page + 1) * PAGE);
    const place = h("small", {}, `Page ${figure(page + 1)} of ${figure(pages)}`);
    fill(
      list,
      h("ol", { class: "facts" }, shown.map(row)),
      pages > 1 && h("footer", {}, turn("Newer", -1), place, turn("Older", 1)),
    );
  }

  find.addEventListener("input", () => {
    showEntities();
    showList();
  });
  everything.addEventListener("change", () => showList());

  const toolbar = h("div", { class: "query" }, find, h("kbd", {}, "/"), button("State a fact…", stateFact));
  return {
    element: h("div", { class: "wide" }, toolbar, content),
    async refresh() {
      history = new History((await call("facts", { history: true })).facts);
      if (!history.byEntity.has(root)) root = history.entities[0] ?? "user";
      if (history.spans.length === 0) {
        fill(content, blank("No facts yet", "They appear as episodes are read. You can also state one yourself."));
        return;
      }
      const slider = timeSlider(history.moments, moment, (chosen) => {
        moment = chosen;
        showGraph();
        showList();
      });
      showEntities();
      fill(
        content,
        entities,
        h("div", { class: "card" }, slider, graph),
        h("div", { class: "list-head" }, summary, h("label", { class: "check" }, everything, "At any time")),
        list,
      );
    },
  };
}
