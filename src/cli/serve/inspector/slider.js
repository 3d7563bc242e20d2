// The time slider. Each step is a day on which some fact began or ended, so no step is empty and no outlier crowds the rest.

/** @import {Moment} from "./history.js" */
import { button, h, svg } from "./dom.js";
import { count, day } from "./words.js";

const MAX_BARS = 120;

/** @type {(moment: Moment | undefined) => string} */
const nameOf = (moment) => (moment?.date ? day(moment.date) : "Now");

/**
 * @param {Moment[]} moments
 * @param {(time: string) => void} choose Is given a time in milliseconds, or none for now. `show` takes the same.
 */
export function timeSlider(moments, choose) {
  const present = moments.findIndex(({ date }) => !date);
  const range = h("input", { type: "range", max: moments.length - 1, "aria-label": "Time", "data-key": "time" });
  const [date, holding] = [h("b"), h("small")];
  const now = button("Now", () => choose(""), { "data-key": "now" });

  const most = moments.reduce((most, { holding }) => Math.max(most, holding), 1);
  const barCount = Math.min(moments.length, MAX_BARS);
  const bars = Array.from({ length: barCount }, (_, bar) => {
    const index = Math.round((bar * (moments.length - 1)) / (barCount - 1));
    const height = (moments[index]?.holding ?? 0) / most;
    return { index, line: svg("path", { d: `M${bar} 1v${-height}` }) };
  });
  const box = { viewBox: `0 0 ${barCount - 1} 1`, preserveAspectRatio: "none", "aria-hidden": "true" };
  const chart = svg("svg", box, ...bars.map(({ line }) => line));

  /** @type {(time?: string) => Moment | undefined} */
  function show(time) {
    const nearest = time ? moments.findIndex((moment) => moment.time >= Number(time)) : -1;
    const index = nearest < 0 ? present : nearest;
    const moment = moments[index];
    range.valueAsNumber = index;
    range.ariaValueText = date.textContent = nameOf(moment);
    holding.textContent = count(moment?.holding ?? 0, "fact");
    for (const bar of bars) bar.line.classList.toggle("past", bar.index <= index);
    return moment;
  }

  range.addEventListener("input", () => {
    const moment = moments[range.valueAsNumber];
    choose(moment?.date ? String(moment.time) : "");
  });
  const ends = h("small", {}, h("span", {}, nameOf(moments[0])), h("span", {}, nameOf(moments.at(-1))));
  const track = h("div", { class: "track" }, chart, range, ends);
  return { element: h("div", { class: "slider" }, h("p", {}, date, holding), track, now), show };
}
