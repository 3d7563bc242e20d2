// The sessions view: what each session was asked and what it did. Any of its words opens the turn that they are from.

/** @import {Digest, Remark, Task, Wing} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {View} from "./main.js" */
/** @import {State} from "./place.js" */
import { call } from "./api.js";
import { blank, button, field, h, loader, offer, setValue, withArrows } from "./dom.js";
import { open } from "./panel.js";
import { edit, go } from "./place.js";
import { count, day } from "./words.js";

const PAGE = 10;
const FIRST_TASKS = 3;
const FIRST_FILES = 6;
const TYPING_PAUSE_MS = 250;
const LAST_DAY = "9999-12-31";
const LOOSE_ENDS = { todo: "To do", failure: "Failing", request: "Asked", question: "Question" };

/** @type {(text: string) => Child[]} With what is between backticks as code. */
const withCode = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));

/** @type {(remark: Remark, kind: string) => HTMLElement} */
function words({ text, episode }, kind) {
  const key = `${kind} ${episode} ${text}`;
  const settings = { class: `words stop ${kind}`, dir: "auto", "data-key": key };
  return button(h("span", {}, withCode(text)), () => open({ episode }, key), settings);
}

/** @type {(label: string, ...content: (Child | Child[])[]) => HTMLElement} */
const row = (label, ...content) => h("div", {}, h("dt", {}, label), h("dd", {}, ...content));

/** @type {(name: "file" | "branch", value: string, label?: string) => HTMLElement} */
function chip(name, value, label = value) {
  const narrow = () => go({ state: { [name]: value, limit: "" }, scroll: 0 });
  return button(h("bdi", {}, label), narrow, { class: `tag ${name}`, title: value });
}

/** @type {(task: Task) => HTMLElement} */
function taskItem({ request, outcome, files, commits, fixes }) {
  const chips = files.slice(0, FIRST_FILES).map(({ path }) => chip("file", path, path.split("/").at(-1)));
  const rest = files.slice(FIRST_FILES).map(({ path }) => path);
  const more = rest.length > 0 && h("small", { title: rest.join("\n") }, `and ${rest.length} more`);
  const details = h(
    "dl",
    {},
    files.length > 0 && row("Files", chips, more),
    commits.map(({ hash, subject, episode }) =>
      row("Commit", words({ text: hash ? `\`${hash}\` ${subject}` : subject, episode }, "commit")),
    ),
    fixes.map(({ error, remedy }) => row("Fixed", words(error, "error"), words(remedy, "remedy"))),
  );
  return h("li", {}, request && words(request, "request"), outcome && words(outcome, "outcome"), details);
}

/** @type {(digest: Digest) => HTMLElement} */
function card({ session, source, wing, branches, started, ended, tasks, other_tasks, open: looseEnds }) {
  const end = `${day(ended) === day(started) ? "" : `${day(ended)}, `}${ended.slice(11, 16)}`;
  const period = `${day(started)}, ${started.slice(11, 16)} to ${end}${ended.endsWith("Z") ? " UTC" : ""}`;
  const [first, rest] = [tasks.slice(0, FIRST_TASKS), tasks.slice(FIRST_TASKS)];
  const ends = looseEnds.map((it) => row(LOOSE_ENDS[it.kind], words(it, it.kind)));
  const summary = h("summary", {}, count(rest.length, "more task"));
  return h(
    "li",
    { class: "card digest" },
    h(
      "div",
      { class: "byline" },
      h("time", { datetime: started }, period),
      wing && h("bdi", { class: "tag" }, wing),
      branches.map((branch) => chip("branch", branch)),
      h("bdi", { class: "name", title: session }, source ? `${source} ${session}` : session),
    ),
    h("ol", {}, first.map(taskItem)),
    rest.length > 0 && h("details", {}, summary, h("ol", {}, rest.map(taskItem))),
    looseEnds.length > 0 && h("div", { class: "left-open" }, h("h3", {}, "Left open"), h("dl", {}, ends)),
    other_tasks > 0 && h("small", {}, `The filters leave out ${count(other_tasks, "other task")}.`),
  );
}

/** @type {(state: State) => Promise<Child | Child[]>} */
async function read({ wing, branch, file, since, until, limit }) {
  // A year begins with zeros while it is being typed.
  const [from, to] = [since, until].map((date) => (date && date >= "1000" && date < "9999" ? date : null));
  const [filters, wanted] = [{ wing, branch, file, since: from, until: to }, Number(limit) || PAGE];
  const { sessions, next } = await call("sessions", { ...filters, limit: wanted });
  if (sessions.length > 0) {
    const more = next && button("Show more", () => edit({ limit: String(wanted * 2) }), { "data-key": "more" });
    return [h("h2", { class: "summary" }, "Latest sessions"), h("ol", { class: "hits" }, sessions.map(card)), more];
  }
  if (Object.values(filters).some(Boolean)) return blank("Nothing found", "Try fewer filters.");
  return blank("No sessions yet", "Bring in an agent's transcripts with ", h("code", {}, "annals import"), ".");
}

/** @returns {View} */
export function sessionsView() {
  const [file, branch] = [h("input", { placeholder: "The end of a path" }), h("input", { placeholder: "Any" })];
  const [since, until] = [h("input", { type: "date", max: LAST_DAY }), h("input", { type: "date", max: LAST_DAY })];
  const wing = h("select");
  const controls = Object.entries({ File: file, Branch: branch, Wing: wing, Since: since, Until: until });
  const results = h("div");
  const load = loader(results);
  /** @type {Wing[]} */
  let wings = [];
  let [draws, typedAt] = [0, 0];

  for (const [label, control] of controls) {
    control.addEventListener("input", () => {
      typedAt = Date.now();
      edit({ [label.toLowerCase()]: control.value, limit: "" });
    });
  }

  const fields = controls.map(([label, control]) => field(label, control));
  return {
    element: withArrows(h("div", { class: "wide" }, h("div", { class: "filters", role: "search" }, fields), results)),
    async load() {
      ({ wings } = await call("wings"));
    },
    async draw(state) {
      offer(wing, [...wings.map(({ name }) => name), state.wing]);
      for (const [label, control] of controls) setValue(control, state[label.toLowerCase()]);
      const [turn, pause] = [++draws, typedAt + TYPING_PAUSE_MS - Date.now()];
      if (pause > 0) await new Promise((resolve) => setTimeout(resolve, pause));
      if (turn === draws) await load(() => read(state));
    },
  };
}
