// The health view: how far the indexes and the workers have come.

/** @import {Status} from "./api.js" */
/** @import {View} from "./main.js" */
import { call } from "./api.js";
import { h, loader } from "./dom.js";
import { count, day, figure } from "./words.js";

const POLL_MS = 3000;
/** A failure is shown as a present fault for this long, while there is still work to do. */
const RECENT_MS = 60 * 60 * 1000;

/** @type {Record<string, string>} */
const INDEXES = {
  catalog: "Episodes in order, with their labels",
  keyword: "Search by words",
  vector: "Search by meaning",
  graph: "Facts and their timelines",
};

/** @type {(name: string, detail: string, state: string, tone: string) => HTMLElement} */
const row = (name, detail, state, tone) =>
  h("li", {}, h("b", {}, name), h("small", {}, detail), h("span", { class: `pill ${tone}` }, state));

/** @type {(name: string, detail: string, backlog: number) => HTMLElement} */
const worker = (name, detail, backlog) =>
  row(name, detail, backlog ? `${count(backlog, "episode")} to do` : "Up to date", backlog ? "busy" : "good");

/** @type {(number: number, label: string) => HTMLElement} */
const total = (number, label) => h("p", { class: "card total" }, h("b", {}, figure(number)), h("small", {}, label));

/** @type {(status: Status) => HTMLElement[]} */
function report({ episodes, facts, version, embedding_model, pending_embeddings, consolidation, projections }) {
  const { backlog, episodes_per_second: speed, failures, last_error_time: failed } = consolidation;
  const isFailing = backlog > 0 && failed !== null && Date.now() - Date.parse(failed) < RECENT_MS;
  const lastFailure = failed && `The last was on ${day(failed)}; “annals status” gives its cause`;
  const workers = [
    worker("Embedding", embedding_model, pending_embeddings),
    worker("Consolidation", `Reads episodes for facts${speed ? `, ${speed.toFixed(1)} a second` : ""}`, backlog),
    lastFailure && row("Failures", lastFailure, count(failures, "failure"), isFailing ? "bad" : ""),
  ];
  const indexes = projections.map(({ name, lag }) =>
    row(
      name,
      INDEXES[name] ?? "",
      lag ? `${count(lag, "event")} since its checkpoint` : "Up to date",
      lag ? "" : "good",
    ),
  );
  return [
    h("div", { class: "totals" }, total(episodes, "Your episodes"), total(facts, "Your facts that hold now")),
    h("h2", { class: "summary" }, "Workers, for the whole store"),
    h("ul", { class: "card checks" }, workers),
    h("h2", { class: "summary" }, "Indexes"),
    h("ul", { class: "card checks" }, indexes),
    h("small", {}, `Events since a checkpoint are read from the log, so they are found too. Annals ${version}.`),
  ];
}

/** @returns {View} */
export function healthView() {
  const element = h("div", { class: "narrow steady" });
  const load = loader(element);
  const draw = () => load(async () => report(await call("status")));
  setInterval(() => element.isConnected && !document.hidden && element.ariaBusy !== "true" && draw(), POLL_MS);
  return { element, draw };
}
