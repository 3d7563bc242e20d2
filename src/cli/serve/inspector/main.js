// Signs in and out, and draws the view and the panel of the present place.

/** @import {Hit} from "./api.js" */
/** @import {Page, State} from "./place.js" */
import { call, events, Refused, redeem } from "./api.js";
import { conversationPage } from "./conversation.js";
import { dismiss, toast, unsaved } from "./dialog.js";
import { sessionsView } from "./digests.js";
import { button, field, fill, h, keyed, loader, problem } from "./dom.js";
import { factPage } from "./fact.js";
import { factsView } from "./facts.js";
import { graphView } from "./graph.js";
import { healthView } from "./health.js";
import { known } from "./history.js";
import * as panel from "./panel.js";
import { follow, forgetPlaces, go, here, state } from "./place.js";
import { searchView } from "./search.js";
import * as session from "./session.js";

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => Promise<void>} [load] Reads what `draw` needs: when the view is entered, and after a change.
 * @property {(state: State) => Promise<void> | void} draw
 * @property {(episode: string) => Hit | undefined} [hitOf]
 */

/** How often a page that is left open asks whether its token still holds. */
const TOKEN_CHECK_MS = 30_000;

const brand = () => h("h1", {}, h("img", { src: "inspector/icon.svg", alt: "" }), "Annals");

/** @type {(failure?: unknown, lost?: string[]) => void} */
function showSignIn(failure, lost = []) {
  const token = h("input", { type: "password", required: true, autocomplete: "off" });
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    session.keep(token.value.trim(), sessionStorage);
    start().catch((failure) => showSignIn(failure, lost));
  }
  const [ui, create] = [h("code", {}, "annals ui"), h("code", {}, "annals token create")];
  const form = h(
    "form",
    { class: "card sign-in", submit },
    brand(),
    failure !== undefined && problem(failure),
    lost.length > 0 && h("div", { class: "notice" }, ...lost.map((line) => h("p", { dir: "auto" }, line))),
    h("p", {}, "Open the link that ", ui, " prints, or give a token from ", create, "."),
    field("Token", token),
    h("button", { class: "primary" }, "Sign in"),
  );
  fill(document.body, h("main", {}, form));
  token.focus();
}

/**
 * Starts afresh, so that nothing of the user's stays in the page.
 * @param {session.Farewell} [farewell]
 */
function restart(farewell) {
  if (farewell) session.leaveFarewell(farewell);
  fill(document.body);
  location.reload();
}

/** @param {session.Farewell} [farewell] */
function signOut(farewell) {
  session.dropAll();
  forgetPlaces();
  restart(farewell);
}

/** Ends the session when its token is refused, or another tab signs out. */
function watchSession() {
  events.addEventListener("refused", () => {
    if (!session.token()) return;
    session.drop();
    restart({ cause: "You were signed out: the token has been revoked, or its server has ended.", unsaved: unsaved() });
  });
  session.otherTabs.addEventListener("message", ({ data }) => {
    // Whoever signs out may be leaving the machine, so what was typed is not shown.
    if (data === "signed-out") signOut({ cause: "You signed out in another tab.", unsaved: unsaved().slice(0, 1) });
  });
  // Only a refusal matters here. Any other failure is shown by the next thing that the reader does.
  const check = () => document.hidden || call("status").catch(() => null);
  document.addEventListener("visibilitychange", check);
  setInterval(check, TOKEN_CHECK_MS);
}

/** @type {(page: Page, view: View) => ReturnType<typeof factPage>} */
function readPage(page, view) {
  if (page.fact === undefined) return conversationPage(page.episode, { hit: view.hitOf?.(page.episode) });
  if (!page.episode) return factPage(page.fact);
  const fact = known().byId.get(page.fact);
  const evidence = [...(fact?.evidence ?? []), fact?.ended_by?.evidence];
  const quotes = evidence.flatMap((it) => (it && it.episode === page.episode && it.quote) || []);
  return conversationPage(page.episode, { quotes });
}

/**
 * Makes the function that brings the screen level with the present place. Only its latest call finishes.
 * @param {HTMLElement} main
 * @param {() => View} current
 * @returns {(cause: {scroll?: number, isStale?: boolean}) => Promise<void>}
 */
function painter(main, current) {
  const failure = h("div", { class: "narrow" });
  const report = loader(failure);
  /** @type {{view?: View, loading?: Promise<void>, drawing?: Promise<void> | void, state?: string}} */
  let shown = {};
  /** What an overtaken call leaves to the next. @type {{scroll?: number, isStale?: boolean, wasOpen?: boolean}} */
  let owed = {};
  let calls = 0;
  let openerIndex = 0;

  /** Gives the keyboard back to whatever opened the panel or, if that is gone, to what is now in its place. */
  function refocus() {
    const stops = [...main.querySelectorAll(".stop")];
    const target = keyed(main, here().opener ?? "") ?? stops[Math.min(openerIndex, stops.length - 1)];
    if (target instanceof HTMLElement) target.focus();
  }

  function markOpener() {
    main.querySelector(".opener")?.classList.remove("opener");
    const opener = here().pages.length > 0 && keyed(main, here().opener ?? "");
    if (!opener) return;
    opener.classList.add("opener");
    openerIndex = Math.max(0, [...main.querySelectorAll(".stop")].indexOf(opener));
  }

  return async ({ scroll, isStale }) => {
    const [call, view] = [++calls, current()];
    const wasOpen = here().pages.length === 0 && panel.hide() && view === shown.view;
    owed = { scroll: scroll ?? owed.scroll, isStale: isStale || owed.isStale, wasOpen: wasOpen || owed.wasOpen };
    if (view !== shown.view) fill(main, failure, view.element);
    if (view !== shown.view || isStale || !shown.loading) shown = { view, loading: view.load?.() ?? Promise.resolve() };

    const turn = shown;
    await report(async () => {
      await turn.loading?.catch((error) => {
        turn.loading = undefined;
        throw error;
      });
      const wanted = JSON.stringify(state());
      if (call === calls && wanted !== turn.state) [turn.state, turn.drawing] = [wanted, view.draw(state())];
      await turn.drawing;
      return null;
    });
    if (call !== calls) return;

    const due = owed;
    owed = {};
    markOpener();
    const showing = panel.show((page) => readPage(page, view), due.isStale ?? false);
    if (due.scroll !== undefined) main.scrollTop = due.scroll;
    if (due.wasOpen && panel.panel.hidden && !main.querySelector("input:focus")) refocus();
    await showing;
  };
}

/** @param {string} user */
function showViews(user) {
  const search = searchView();
  const views = {
    Search: search,
    Facts: factsView(),
    Graph: graphView(),
    Health: healthView(),
    Sessions: sessionsView(),
  };
  const tabs = Object.entries(views).map(([label, view], index) => {
    const [name, key] = [label.toLowerCase(), String(index + 1)];
    /** @param {Event} event */
    function click(event) {
      if (event instanceof MouseEvent && (event.ctrlKey || event.metaKey || event.shiftKey)) return;
      event.preventDefault();
      go({ view: name, pages: [], opener: null, scroll: 0 });
    }
    const link = h("a", { href: `#${name}`, click, "aria-keyshortcuts": key, title: `Press ${key}` }, label);
    return { name, key, link, view };
  });
  const main = h("main");
  const current = () => tabs.find(({ name }) => name === here().view)?.view ?? search;
  const paint = painter(main, current);

  /** @param {KeyboardEvent} event */
  function shortcut(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
    if (event.key === "Escape") panel.close();
    if (document.activeElement?.matches("select, input:not([type=range], [type=checkbox])")) return;
    tabs.find(({ key }) => key === event.key)?.link.click();
    if (event.key === "/") {
      event.preventDefault();
      main.querySelector("input")?.select();
    }
  }

  function signOutEverywhere() {
    session.otherTabs.postMessage("signed-out");
    signOut();
  }

  const nav = h("nav", {}, ...tabs.map(({ link }) => link));
  const account = h("bdi", { class: "tag", title: "Whose memories these are" }, user);
  const header = h("header", {}, brand(), nav, account, button("Sign out", signOutEverywhere, { class: "quiet" }));
  fill(document.body, header, main, panel.panel, toast);
  addEventListener("keydown", shortcut);
  addEventListener("popstate", dismiss);
  events.addEventListener("changed", () => {
    session.otherTabs.postMessage("changed");
    paint({ isStale: true });
  });
  session.otherTabs.addEventListener("message", ({ data }) => data === "changed" && paint({ isStale: true }));
  watchSession();
  follow(user, main, (scroll) => {
    for (const { link, view } of tabs) link.ariaCurrent = view === current() ? "page" : null;
    paint({ scroll });
  });
}

async function whoseToken() {
  try {
    return (await call("status")).user;
  } catch (error) {
    if (error instanceof Refused) session.drop();
    throw error;
  }
}

async function start() {
  const [link, farewell] = [session.takeFromLink(), session.takeFarewell()];
  const given = link.ticket ? await redeem(link.ticket) : link.token;
  if (given) session.keep(given, localStorage);
  if (session.token() && !farewell) showViews(await whoseToken());
  else showSignIn(farewell?.cause, farewell?.unsaved);
}

// A link that is pasted into an open page changes only its fragment.
addEventListener("hashchange", () => /^#(token|ticket)=/.test(location.hash) && location.reload());
// A page that the browser kept for Back has not heard of a sign-out, or of what was forgotten meanwhile.
addEventListener("pageshow", ({ persisted }) => persisted && restart());
start().catch(showSignIn);
