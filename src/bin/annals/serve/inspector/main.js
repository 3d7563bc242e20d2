// Signs in, and switches between the views.

import { call, events, redeem } from "./api.js";
import { toast } from "./dialog.js";
import { button, field, fill, h, loader, problem } from "./dom.js";
import { factsView } from "./facts.js";
import { healthView } from "./health.js";
import { close, panel } from "./panel.js";
import { searchView } from "./search.js";
import * as session from "./session.js";

/** @typedef {{element: HTMLElement, refresh: () => Promise<void>}} View It keeps its state while another is shown. */

const brand = () => h("h1", {}, h("img", { src: "inspector/icon.svg", alt: "" }), "Annals");

/** Starts afresh, so that nothing of the user's stays in the page. */
function signOut() {
  session.drop();
  location.reload();
}

/** @param {unknown} [failure] */
function showSignIn(failure) {
  const token = h("input", { type: "password", required: true, autocomplete: "off" });
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    session.keep(token.value.trim(), sessionStorage);
    start().catch(showSignIn);
  }
  const [ui, create] = [h("code", {}, "annals ui"), h("code", {}, "annals token create")];
  const form = h(
    "form",
    { class: "card sign-in", submit },
    brand(),
    h("p", {}, "Open the link that ", ui, " prints, or give a token from ", create, "."),
    field("Token", token),
    failure !== undefined && problem(failure),
    h("button", { class: "primary" }, "Sign in"),
  );
  fill(document.body, h("main", {}, form));
  token.focus();
}

/** @param {string} user */
function showViews(user) {
  const tabs = Object.entries({ Search: searchView(), Facts: factsView(), Health: healthView() }).map(
    ([name, view], index) => {
      const key = String(index + 1);
      const link = h("a", { href: `#${name.toLowerCase()}`, "aria-keyshortcuts": key, title: `Press ${key}` }, name);
      return { key, link, view };
    },
  );
  const failure = h("div", { class: "narrow" });
  const load = loader(failure);
  const main = h("main");
  const current = () => tabs.find(({ link }) => link.hash === location.hash) ?? tabs[0];

  function refresh() {
    close();
    return load(async () =>
      current()
        ?.view.refresh()
        .then(() => null),
    );
  }

  function route() {
    for (const tab of tabs) tab.link.ariaCurrent = tab === current() ? "page" : null;
    fill(main, failure, current()?.view.element);
    return refresh();
  }

  /** @param {KeyboardEvent} event */
  function shortcut(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
    if (event.key === "Escape") close();
    if (document.activeElement?.matches("select, input:not([type=range], [type=checkbox])")) return;
    tabs.find(({ key }) => key === event.key)?.link.click();
    if (event.key === "/") {
      event.preventDefault();
      main.querySelector("input")?.select();
    }
  }

  const nav = h("nav", {}, ...tabs.map(({ link }) => link));
  const account = h("bdi", { class: "tag", title: "Whose memories these are" }, user);
  const header = h("header", {}, brand(), nav, account, button("Sign out", signOut, { class: "quiet" }));
  fill(document.body, header, main, panel, toast);
  addEventListener("hashchange", route);
  addEventListener("keydown", shortcut);
  events.addEventListener("changed", refresh);
  events.addEventListener("refused", signOut);
  route();
}

async function start() {
  const link = session.takeFromLink();
  const given = link.ticket ? await redeem(link.ticket) : link.token;
  if (given) session.keep(given, localStorage);
  if (session.token()) showViews((await call("status")).user);
  else showSignIn();
}

// A link that is pasted into an open page changes only its fragment.
addEventListener("hashchange", () => /^#(token|ticket)=/.test(location.hash) && location.reload());
start().catch(showSignIn);
