// The graph within two facts of one entity, laid out as a tree so that no label covers another.

/** @import {History, Span} from "./history.js" */
import { button, h, svg } from "./dom.js";
import { holds } from "./history.js";
import { count, figure, period, relation } from "./words.js";

const MAX_ROWS = 12;
const MAX_TWIGS = 3;
/** In per cent of the width: where each level's curve begins, its relation begins, and its entity begins and ends. */
const ROOT_END = 14;
const NEAR = { curve: ROOT_END, relation: 23, start: 39, end: 57 };
const FAR = { curve: NEAR.end, relation: 64, start: 81, end: 100 };

/** @typedef {{span: Span, entity?: string}} Link A fact, and the entity at its far end, if it names another. */
/** @typedef {{root: string, time: number, selected: ?string}} Focus */

/**
 * The selected fact and those nearest to the time, up to `limit`, in an order that depends on neither.
 * @type {(spans: Span[], from: string | undefined, view: Focus, limit: number) => Link[]}
 */
function nearest(spans, from, { time, selected }, limit) {
  /** @type {(span: Span) => number} */
  function distance(span) {
    if (span.id === selected) return -1;
    return holds(span, time) ? 0 : 1 + Math.max(span.from - time, time - span.to);
  }
  return spans
    .toSorted((a, b) => distance(a) - distance(b) || b.from - a.from)
    .slice(0, limit)
    .sort((a, b) => a.predicate.localeCompare(b.predicate) || a.from - b.from || a.id.localeCompare(b.id))
    .map((span) => ({ span, entity: span.subject === from ? span.names[1] : span.subject }));
}

/**
 * @param {History} history
 * @param {Focus} view
 * @param {{centre: (entity: string) => void, inspect: (span: Span, opener: string) => void}} actions
 */
export function drawTree(history, view, { centre, inspect }) {
  const { root, time, selected } = view;
  const branches = nearest(history.about(root), root, view, MAX_ROWS);
  const drawn = new Set(branches.map(({ span }) => span));
  /** @type {(entity?: string) => Span[]} */
  const undrawn = (entity) => (entity ? history.about(entity).filter((span) => !drawn.has(span)) : []);
  let [rows, spareRows] = [0, MAX_ROWS - branches.length];
  /** @type {SVGElement[]} */
  const curves = [];
  /** @type {HTMLElement[]} */
  const labels = [];

  /** @type {(link: Link, level: typeof NEAR, fromRow: number, row: number) => void} */
  function draw({ span, entity }, level, fromRow, row) {
    const state = `${holds(span, time) ? "holds" : "absent"}${span.id === selected ? " selected" : ""}`;
    const [bend, y0, y1] = [(level.curve + level.relation) / 2, fromRow + 0.5, row + 0.5];
    const d = `M${level.curve} ${y0}C${bend} ${y0} ${bend} ${y1} ${level.relation} ${y1}H${level.start}`;
    curves.push(svg("path", { d, class: state }));

    const verb = h("bdi", {}, relation(span));
    const edge = button(entity === span.subject ? ["←", verb] : [verb, "→"], () => inspect(span, `edge-${span.id}`), {
      class: `edge stop ${state}`,
      "data-key": `edge-${span.id}`,
      "aria-label": `${span.text}, ${period(span)}`,
      title: `${span.text}, ${period(span)}`,
      "--row": row,
      "--start": level.relation,
      "--end": level.start,
    });
    const others = undrawn(entity).length;
    const name = [
      h("bdi", {}, entity ?? span.text),
      others > 0 && h("small", { title: "Its facts that are not drawn" }, `+${figure(others)}`),
    ];
    const place = { "--row": row, "--start": level.start, "--end": entity ? level.end : FAR.end };
    const key = entity ? "root-to-be" : `leaf-${span.id}`;
    const settings = { class: `node ${state}`, "data-key": key, title: entity ?? span.text, ...place };
    labels.push(
      edge,
      button(name, () => (entity ? centre(entity) : inspect(span, key)), settings),
    );
  }

  const laidOut = branches.map((branch) => {
    const twigs = nearest(undrawn(branch.entity), branch.entity, view, Math.min(MAX_TWIGS, spareRows + 1));
    for (const { span } of twigs) drawn.add(span);
    const [top, height] = [rows, Math.max(1, twigs.length)];
    [rows, spareRows] = [rows + height, spareRows - (height - 1)];
    return { branch, twigs, top, row: top + (height - 1) / 2 };
  });
  const middle = (rows - 1) / 2;
  for (const { branch, twigs, top, row } of laidOut) {
    draw(branch, NEAR, middle, row);
    for (const [index, twig] of twigs.entries()) draw(twig, FAR, row, top + index);
  }

  const place = { "--row": middle, "--start": 0, "--end": ROOT_END };
  const trunk = h("h2", { class: "node root", "data-key": "root-to-be", tabindex: -1, title: root, ...place });
  trunk.append(h("bdi", {}, root));
  const lines = svg(
    "svg",
    { viewBox: `0 0 100 ${rows}`, preserveAspectRatio: "none", "aria-hidden": "true" },
    ...curves,
  );
  const all = history.about(root).length;
  return [
    h("div", { class: "tree", "--rows": rows }, lines, trunk, labels),
    all > branches.length &&
      h("small", {}, `The ${branches.length} of its ${count(all, "fact")} that are nearest to this time.`),
  ];
}
