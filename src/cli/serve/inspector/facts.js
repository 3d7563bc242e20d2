// The facts view: what is known about each person and project, by kind, with each matter's history together.

/** @import {Child} from "./dom.js" */
/** @import {Matter, Span} from "./history.js" */
/** @import {View} from "./main.js" */
/** @import {State} from "./place.js" */
import { stateFact } from "./corrections.js";
import { blank, button, field, fill, h, setValue, withArrows } from "./dom.js";
import { known, loadFacts } from "./history.js";
import { matcher, wordsOf } from "./matching.js";
import { paged } from "./pager.js";
import { open } from "./panel.js";
import { edit, go } from "./place.js";
import { count, figure, KINDS, period, phrase } from "./words.js";

/** How many matters of each kind are shown while no kind is chosen. */
const PREVIEW = 6;
/** How many of a matter's earlier facts are shown at first, and how many more on each request. */
const [FIRST_EARLIER, MORE_EARLIER] = [2, 50];
/** Those with the most facts are listed. Typing a name finds any other. */
const MAX_SUBJECTS = 200;
const EVERYONE = "Everyone";

/** @typedef {{matter: Matter, matching: Span[]}} Found A matter, and those of its facts that were sought. */

/** @type {(state: State) => void} */
const choose = (state) => go({ state: { ...state, page: "" }, scroll: 0 });

/** @type {(found: Found[]) => number} */
const total = (found) => found.reduce((sum, { matching }) => sum + matching.length, 0);

/**
 * Each subject with its number of facts, the most first. The chosen one is there even if it has none.
 * @type {(spans: Span[], chosen?: string) => {listed: [string, number][], unlisted: number}}
 */
function subjectsOf(spans, chosen) {
  /** @type {Map<string, number>} */
  const counts = new Map(chosen ? [[chosen, 0]] : []);
  for (const { subject } of spans) counts.set(subject, (counts.get(subject) ?? 0) + 1);
  const listed = [...counts]
    .sort(([a, ofA], [b, ofB]) => ofB - ofA || (a < b ? -1 : 1))
    .filter(([name], index) => index < MAX_SUBJECTS || name === chosen);
  return { listed: [["", spans.length], ...listed], unlisted: counts.size - listed.length };
}

/** @type {(span: Span, state: State) => HTMLElement} */
function row(span, { subject, find }) {
  const { id, text, wing, to, ended_by } = span;
  const isOver = to <= known().now;
  const labels = [
    span.subject !== subject && !text.includes(span.subject) && span.subject,
    wing !== span.subject && wing,
  ];
  const ending = isOver && (ended_by?.replaced_by ? "Replaced" : ended_by ? "Ended" : "Date passed");
  const cells = [
    phrase(span, wordsOf(find)),
    ...labels.map((label) => label && h("bdi", { class: "tag" }, label)),
    h("small", {}, ending && `${ending} · `, period(span)),
  ];
  return button(cells, () => open({ fact: id }, id), { class: `fact stop${isOver ? " absent" : ""}`, "data-key": id });
}

/** @type {(found: Found, state: State) => HTMLElement} */
function matterItem({ matter, matching }, state) {
  const [newest, ...earlier] = matter;
  // The oldest fact names the matter, since a correction gives it a new first.
  const key = `earlier-${matter.at(-1)?.id}`;
  const room = Number(state[key]) || FIRST_EARLIER;
  // What was sought is shown, however far down the history it lies.
  const sought = new Set(state.find ? matching.slice(0, room) : []);
  const shown = earlier.filter((span, index) => index < room || sought.has(span));
  const hidden = earlier.length - shown.length;
  const [label, next] = hidden > 0 ? [`Show earlier (${figure(hidden)})`, room + MORE_EARLIER] : ["Show fewer", 0];
  const toggle = button(label, () => edit({ [key]: String(next) }), { class: "link stop", "data-key": key });
  const rows = [...shown.map((span) => row(span, state)), (hidden > 0 || room > FIRST_EARLIER) && toggle];
  const items = rows.map((it) => it && h("li", {}, it));
  return h("li", {}, row(newest, state), earlier.length > 0 && h("ol", { "aria-label": "Earlier" }, items));
}

/** @type {(kind: string, heading: string, found: Found[], state: State) => Child[]} */
function kindList(kind, heading, found, state) {
  if (found.length === 0) return [];
  const { shown, pager } = state.kind ? paged(found, true) : { shown: found.slice(0, PREVIEW), pager: null };
  const label = `Show all ${count(total(found), kind)}`;
  // It shares its key with the kind's chip, which takes the keyboard when this is gone.
  const all = button(label, () => choose({ kind }), { class: "link stop", "data-key": `kind-${kind}` });
  const items = shown.map((it) => matterItem(it, state));
  return [
    h("h3", { class: "summary" }, heading),
    h("ol", { class: "facts", "aria-label": heading }, items),
    state.kind ? pager : found.length > PREVIEW && all,
  ];
}

/** @type {(found: Found[], state: State) => Child[]} */
function byKind(found, state) {
  const groups = Object.entries(KINDS).map(([kind, heading]) => {
    return { kind, heading, its: found.filter(({ matter }) => matter[0].kind === kind) };
  });
  const chips = [{ kind: "", heading: "All", its: found }, ...groups].map(({ kind, heading, its }) => {
    const isChosen = kind === (state.kind ?? "");
    const settings = { "aria-pressed": String(isChosen), "data-key": `kind-${kind}` };
    const label = [h("span", {}, heading), h("small", {}, figure(total(its)))];
    return (isChosen || its.length > 0) && button(label, () => choose({ kind }), settings);
  });
  const lists = groups
    .filter(({ kind }) => !state.kind || kind === state.kind)
    .flatMap(({ kind, heading, its }) => kindList(kind, heading, its, state));
  return [
    h("div", { class: "chips", role: "group", "aria-label": "Kinds" }, chips),
    ...(lists.length > 0 ? lists : [blank("Nothing found", "Try other words, another kind, or everyone.")]),
  ];
}

/** @returns {View} */
export function factsView() {
  const find = h("input", {
    type: "search",
    class: "stop",
    "aria-label": "Find facts",
    placeholder: "Find a name or a fact",
  });
  // The subjects are a list beside the facts where there is room, and otherwise a menu above them.
  const subjects = withArrows(h("div", { class: "subjects", role: "group", "aria-label": "Subjects" }), "button");
  // Firefox would make a stop for Tab of the box that scrolls.
  subjects.tabIndex = -1;
  const menu = h("select");
  const [name, amount, lists] = [h("bdi"), h("small", { "aria-live": "polite" }), h("div")];
  const filled = h(
    "div",
    { class: "directory" },
    subjects,
    h("div", {}, field("About", menu), h("h2", { class: "headline" }, name, " ", amount), lists),
  );
  const empty = blank("No facts yet", "They appear as episodes are read. You can also state one yourself.");
  const content = h("div");

  /** @type {(spans: Span[], chosen: string) => void} */
  function drawSubjects(spans, chosen) {
    const { listed, unlisted } = subjectsOf(spans, chosen);
    const buttons = listed.map(([subject, facts]) =>
      button([h("bdi", {}, subject || EVERYONE), h("small", {}, figure(facts))], () => choose({ subject }), {
        "aria-pressed": String(subject === chosen),
        "data-key": `subject-${subject}`,
        title: subject,
        // Tab passes the whole list in one step, and the arrows move within it.
        tabindex: subject === chosen ? 0 : -1,
      }),
    );
    const rest = unlisted > 0 && `${figure(unlisted)} more: type a name`;
    const { scrollTop } = subjects;
    fill(subjects, buttons, rest && h("small", {}, rest)).scrollTop = scrollTop;
    const options = listed.map(([subject, facts]) => new Option(`${subject || EVERYONE} (${figure(facts)})`, subject));
    fill(menu, options, rest && h("option", { disabled: true }, rest)).value = chosen;
  }

  /** @param {State} state */
  function draw(state) {
    const { spans, matters, byEntity } = known();
    // The name of a subject that has been forgotten is not shown again.
    const subject = state.subject && byEntity.has(state.subject) ? state.subject : "";
    const matches = matcher(state.find);
    setValue(find, state.find);
    const wanted = spans.length > 0 ? filled : empty;
    if (!wanted.isConnected) fill(content, wanted);

    const everyones = spans.filter(({ words }) => matches(words));
    const sought = new Set(everyones.filter((span) => !subject || span.subject === subject));
    const found = matters
      .map((matter) => ({ matter, matching: matter.filter((span) => sought.has(span)) }))
      .filter(({ matching }) => matching.length > 0);
    drawSubjects(everyones, subject);
    [name.textContent, amount.textContent] = [subject || EVERYONE, count(sought.size, "fact")];
    fill(lists, byKind(found, state));
  }

  find.addEventListener("input", () => edit({ find: find.value, page: "" }));
  menu.addEventListener("change", () => choose({ subject: menu.value }));

  const toolbar = h("div", { class: "query" }, find, h("kbd", {}, "/"), button("State a fact…", stateFact));
  return { element: withArrows(h("div", { class: "wide" }, toolbar, content)), load: loadFacts, draw };
}
