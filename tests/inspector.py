"""Drives `annals ui` in Chromium. It needs ANNALS_TEST_BINARY and ANNALS_TEST_CHROMIUM.

If ANNALS_TEST_FIREFOX names a Firefox, that is driven instead. Playwright 1.60 drives Firefox 153 ESR; 1.66 cannot.
If ANNALS_TEST_SCREENSHOTS names a folder, each view is saved there in light and dark.
"""

import json
import os
import re
import sqlite3
import subprocess
import tempfile
import unittest
from collections.abc import Iterable
from contextlib import ExitStack, closing
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Locator, Route, expect, sync_playwright

CONVERSATION = Path(__file__).resolve().parents[1] / "fixtures/inspector.jsonl"
TRANSCRIPTS = CONVERSATION.with_name("sessions")
STATED = [
    ("me", "works_at", "Contoso", "2021-03-01"),
    ("me", "has_pet", "Miso", "2022-05-21"),
    ("Miso", "likes", "sardines", "2022-06-04"),
    ("me", "has_sibling", "Teo", "2021-03-01"),
    ("Teo", "lives_in", "Porto", "2021-08-15"),
    ("Teo", "lives_in", "Lyon", "2023-11-02"),
    ("Teo", "studies", "architecture", "2023-11-20"),
    ("me", "likes", "running", "2023-06-10"),
    ("Northwind", "uses", "PostgreSQL", "2024-10-09"),
    ("Northwind", "based_in", "Evanston", "2024-10-09"),
]
MARKUP = '<img src=x onerror="document.title=1"><b>bold<b> &amp;'
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# The hash is that of the empty style that Playwright adds for a screenshot in Firefox.
EXPECTED_FAULT = re.compile("Failed to load resource|sha256-YjaKGiklmzC6wjXA513HAMmzus8VE61XCOT")
SENTENCES = {
    "state": "{who} has tried {n} Korean restaurants",
    "event": "{who} ran race number {n} in Zürich, and finished well ahead of the rest of the club",
    "plan": "{who} is flying to Rome on flight {n}",
    "instruction": "Answer in at most {n} words",
    "decision": "{who} keeps {n} replicas, because one zone failed",
}
# Makes a sentence of each fact whose predicate names a kind, as only an extractor otherwise would.
AS_KINDS = """
Response.prototype.json = async function () {
  return JSON.parse(await this.text(), (_, it) => {
    if (!/^(state|event|plan|instruction|decision)$/.test(it?.predicate)) return it;
    const plan = it.predicate === "plan" && { entities: ["Rome"], ended_by: null };
    return { ...it, kind: it.predicate, text: it.object, ...plan };
  });
};
"""
# Drops the connection at the next change of a fact, before the server has it or after.
DROP_CONNECTION = """(isSent) => {
  const real = window.fetch;
  window.fetch = async (path, options) => {
    if (!/facts?[/]/.test(path)) return real(path, options);
    window.fetch = real;
    if (isSent) await real(path, options);
    throw new TypeError("Failed to fetch");
  };
}"""


class Inspector(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        playwright = cls.enterClassContext(sync_playwright())
        if firefox := os.environ.get("ANNALS_TEST_FIREFOX"):
            cls.browser = playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        else:
            chromium = os.environ["ANNALS_TEST_CHROMIUM"]
            cls.browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        cls.addClassCleanup(cls.browser.close)
        # Only so that a fault fails its test, and does not hang it.
        expect.set_options(timeout=60_000)

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.command = [os.environ["ANNALS_TEST_BINARY"], "--store", str(self.folder / "store"), "--user", "ana"]
        self.command += ["--json", "--setting", "consolidation.background=false"]
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("ANNALS_")}
        self.context = self.enterContext(self.browser.new_context(viewport={"width": 1360, "height": 860}))
        self.page = self.context.new_page()
        self.panel, self.dialog = self.page.get_by_role("complementary"), self.page.get_by_role("dialog")
        self.hits, self.rows = self.page.locator(".hits > li"), self.page.locator(".facts .phrase")
        self.faults: list[str] = []
        self.requests: list[str] = []
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", lambda message: self.faults.append(message.text))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.server = self.enterContext(ExitStack())

    def tearDown(self) -> None:
        # A breach of the content policy is told on the console, as is each refusal that a test provokes.
        self.assertEqual([fault for fault in self.faults if not EXPECTED_FAULT.search(fault)], [])
        self.assertEqual([url for url in self.requests if not url.startswith(self.url)], [])

    def annals(self, *arguments: str) -> Any:
        return json.loads(subprocess.check_output([*self.command, *arguments], env=self.environment))

    def facts(self, *flags: str) -> list[str]:
        return [fact["object"] for fact in self.annals("facts", *flags)["facts"]]

    def tell_story(self) -> None:
        self.annals("import", str(CONVERSATION))
        self.annals("consolidate")
        for subject, predicate, value, time in STATED:
            self.annals("fact", "add", subject, predicate, value, "--time", time)

    def import_facts(self, facts: Iterable[tuple[str, str, str, date, date | None]]) -> None:
        """Each is a subject, a predicate, an object, a start and an end."""
        rows = ((n, *fact[:3], str(fact[3]), fact[4] and str(fact[4]), 1, None) for n, fact in enumerate(facts))
        graph = self.folder / "knowledge_graph.sqlite3"
        with closing(sqlite3.connect(graph)) as database, database:
            database.execute("CREATE TABLE entities (id, name)")
            columns = "id TEXT, subject, predicate, object, valid_from, valid_to, confidence REAL, extracted_at"
            database.execute(f"CREATE TABLE triples ({columns})")
            database.executemany("INSERT INTO triples VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self.annals("import", str(graph))

    def start(self, **variables: str) -> str:
        command = [*self.command, "ui", *([] if variables else ["--no-open"])]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, env={**self.environment, **variables})
        self.server.enter_context(server)
        self.server.callback(server.kill)
        assert server.stdout
        link: str = json.loads(server.stdout.readline())["url"]
        self.url = link.split("#")[0]
        return link

    def open(self, view: str = "Search") -> None:
        self.page.goto(self.start())
        self.page.get_by_role("link", name=view).click()

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name).first

    def press(self, *keys: str) -> None:
        for key in keys:
            self.page.keyboard.press(key)

    def correct(self, fact: str, kind: str, value: str = "") -> None:
        """Fills in a correction, and does not send it."""
        self.rows.filter(has_text=fact).click()
        expect(self.panel.locator(".headline")).to_contain_text(fact)
        self.button("Correct…").click()
        self.dialog.get_by_label(kind).check()
        if value:
            self.dialog.get_by_role("textbox", name="New").fill(value)

    def narrow(self) -> None:
        self.page.set_viewport_size({"width": 360, "height": 740})

    def look(self, name: str) -> None:
        """Checks that nothing is wider than its place, and that dark is dark."""
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)
        too_wide = "all => all.filter(it => it.scrollWidth > it.clientWidth).map(it => it.localName)"
        self.assertEqual(self.page.locator("html, main, .panel-body, dialog").evaluate_all(too_wide), [])
        for scheme, red in (("dark", r"\d\d"), ("light", r"2\d\d")):
            if self.browser.browser_type.name == "chromium":
                self.page.emulate_media(color_scheme="dark" if scheme == "dark" else "light")
            elif scheme == "dark":
                continue
            expect(self.page.locator("body")).to_have_css("background-color", re.compile(rf"rgb\({red},"))
            if folder := os.environ.get("ANNALS_TEST_SCREENSHOTS"):
                self.page.screenshot(path=Path(folder) / f"{name}-{scheme}.png")

    def test_an_empty_store_says_what_to_do(self) -> None:
        self.open()
        expect(self.page.get_by_text("Nothing is remembered yet")).to_be_visible()
        self.assertNotIn("token", self.page.url)
        self.look("empty")
        self.press("4")
        expect(self.page.get_by_text("Up to date")).to_have_count(6)
        self.press("3")
        expect(self.page.get_by_text("No facts yet")).to_be_visible()
        self.press("2")
        expect(self.page.get_by_text("No facts yet")).to_be_visible()

        self.button("State a fact").press("Enter")
        for text, key in (("me", "Tab"), ("lives in", "Tab"), ("Lisbon", "Enter")):
            self.page.keyboard.type(text)
            self.press(key)
        expect(self.rows).to_have_text(["user lives in Lisbon"])
        self.server.close()
        self.page.get_by_role("link", name="Health").click()
        expect(self.page.get_by_role("alert")).to_contain_text("cannot be reached")

    def test_search_filters_explains_and_shows_the_conversation_by_keyboard(self) -> None:
        self.annals("import", str(CONVERSATION))
        self.open()
        expect(self.hits.first).to_contain_text("down parka")
        self.press("/")
        self.page.keyboard.type("why did the deploy fail?\n")
        expect(self.hits.first.locator("mark")).to_have_text(["deploy", "fails"])
        expect(self.hits.first).to_contain_text("first mention +")
        self.press("ArrowDown", "Enter")
        expect(self.panel.locator(".turns > li")).to_contain_text(["FATAL 53300", "pool_size", "That fixed it"])
        expect(self.panel).to_contain_text("Holds the query’s words")
        self.page.get_by_text("Filters").click()
        self.look("search")
        self.press("Escape")
        expect(self.panel).to_be_hidden()
        expect(self.hits.first.get_by_role("button")).to_be_focused()

        self.page.get_by_label("Role").select_option("assistant")
        self.page.get_by_label("Since").fill("2024-10-07")
        self.page.get_by_label("Until").fill("2024-10-07")
        expect(self.hits).to_have_text([re.compile("Good luck")])
        self.page.get_by_role("combobox", name="Wing").select_option("billing")
        expect(self.page.get_by_text("Nothing found")).to_be_visible()
        self.page.get_by_label("Metadata").fill("branch")
        expect(self.page.get_by_role("alert")).to_contain_text("key=value")

    def test_the_slider_moves_through_time_and_a_fact_shows_its_source(self) -> None:
        self.tell_story()
        self.open("Graph")
        homes = self.page.locator(".node.holds").filter(has_text=re.compile("New York|Chicago"))
        expect(homes).to_have_text(["Chicago"])
        expect(self.rows).to_have_count(len(self.facts()))
        slider = self.page.get_by_role("slider")
        while slider.get_attribute("aria-valuetext") != "20 Nov 2023":
            self.assertNotEqual(slider.input_value(), "0")
            slider.press("ArrowLeft")
        expect(homes).to_have_text(["New York"])
        expect(self.rows).to_have_count(len(self.facts("--as-of", "2023-11-20")))

        self.button("Now").click()
        self.button("user lives in New York").click()
        expect(self.panel).to_contain_text("Replaced by Chicago")
        expect(self.panel.locator(".timeline bdi")).to_have_text(["Chicago", "New York"])
        expect(self.panel.locator("blockquote").first).to_contain_text("I live in New York")
        self.look("graph")
        self.button("Show the conversation").click()
        expect(self.panel.locator("mark")).to_contain_text("I live in New York")
        self.button("Back to Fact").click()
        expect(self.panel).to_contain_text("Timeline")
        self.press("Escape")
        self.page.locator(".node", has_text="Teo").press("Enter")
        expect(self.page.locator(".root")).to_have_text("Teo")
        expect(self.page.locator(".root")).to_be_focused()

        self.narrow()
        self.look("narrow-graph")
        self.assertGreater(slider.evaluate("it => it.clientWidth"), 240)
        self.press("4")
        expect(self.page.locator(".total").first).to_contain_text("13")
        self.annals("add", "One more.")
        expect(self.page.get_by_role("listitem").filter(has_text="Consolidation")).to_contain_text("1 episode to do")
        self.look("narrow-health")
        widths = self.page.locator(".checks small").evaluate_all("all => all.map(it => it.clientWidth)")
        self.assertGreater(min(widths), 240)

    def test_facts_are_corrected_and_forgotten(self) -> None:
        self.tell_story()
        self.open("Facts")

        current = self.page.locator(".fact:not(.absent)")

        def correct(fact: str, kind: str, value: str = "") -> None:
            self.page.get_by_role("searchbox").fill(fact.split()[0])
            self.correct(fact, kind, value)
            self.look("correct")
            self.button("Correct it").click()
            expect(current.filter(has_text=fact)).to_have_count(0)
            if kind != "It was never true":
                expect(self.panel.locator(".headline")).to_contain_text(value or fact)
                expect(self.button("Correct…")).to_be_focused()

        correct("likes sardines", "It has changed", "tuna")
        self.assertEqual(self.facts("--about", "Miso", "--history"), ["Miso", "sardines", "tuna"])
        correct("studies architecture", "The value is wrong", "law")
        correct("lives in Lyon", "It was never true")
        expect(self.panel).to_be_hidden()
        expect(self.page.locator(".fact:focus")).to_have_count(1)
        self.assertEqual(self.facts("--about", "Teo", "--as-of", "2024-01-01"), ["Teo", "Porto", "law"])
        correct("likes running", "It has ended")
        self.assertIn("running", self.facts("--history"))
        correct("likes running", "The value is wrong", "rowing")
        self.assertEqual(("rowing" in self.facts(), "rowing" in self.facts("--history")), (False, True))

        self.page.get_by_role("searchbox").fill("lives")
        self.rows.filter(has_text="lives in Chicago").click()
        self.button("Forget its sources…").click()
        expect(self.dialog).to_contain_text("2 episodes and 2 facts")
        self.look("forget")
        self.press("Enter")
        expect(self.dialog).to_be_hidden()
        self.assertIn("Chicago", self.facts())
        self.press("Enter", "Tab", "Enter")
        expect(current.filter(has_text="lives in New York")).to_be_visible()
        self.assertEqual(self.annals("search", "Chicago", "--mode", "keyword")["hits"], [])

        self.press("1")
        self.button("pool_size").click()
        self.button("Forget conversation").click()
        self.dialog.get_by_role("button", name="Forget").click()
        expect(self.hits).to_have_count(8)

    def test_a_fact_is_forgotten_alone_or_with_the_episodes_that_hold_its_words(self) -> None:
        for document, number in (("passport", "X1234567"), ("licence", "L7654321")):
            self.annals("add", f"The {document} number is {number}.")
            self.annals("fact", "add", "me", document, number)
        self.open()
        self.press("2")
        for number, with_episodes in (("X1234567", False), ("L7654321", True)):
            self.rows.filter(has_text=number).click()
            self.button("Forget…").click()
            expect(self.dialog).to_contain_text(f"number is {number}.")
            self.dialog.get_by_role("checkbox", name="Also erase the 1 episode").set_checked(with_episodes)
            expect(self.dialog).to_contain_text("1 episode and 1 fact" if with_episodes else "0 episodes and 1 fact")
            self.look("forget-fact")
            self.dialog.get_by_role("button", name="Forget").click()
            expect(self.rows.filter(has_text=number)).to_have_count(0)
        self.assertEqual([it["text"] for it in self.annals("log")["episodes"]], ["The passport number is X1234567."])

    def test_stored_text_is_shown_as_text(self) -> None:
        labels = [f"--{label}={MARKUP}" for label in ("session", "speaker", "wing", "room")]
        self.annals("add", f"{MARKUP} {'long' * 5000}", *labels)
        self.annals("fact", "add", MARKUP, "is", f"{MARKUP}{'w' * 150}", "--qualifier", MARKUP, "--wing", MARKUP)
        self.open()
        self.page.get_by_role("searchbox").fill("onerror")
        expect(self.hits.locator("mark")).to_have_text("onerror")
        self.hits.click()
        expect(self.panel.locator(".said")).to_contain_text(MARKUP)
        self.look("markup-search")
        self.page.get_by_role("link", name="Facts").click()
        self.rows.click()
        expect(self.panel.locator(".headline")).to_contain_text(MARKUP)
        self.page.get_by_role("searchbox").fill("<b>bold (")
        expect(self.rows.locator("mark").first).to_have_text("<b>bold")
        self.page.locator(".subjects button", has_text=MARKUP).click()
        self.look("markup-facts")
        self.page.get_by_role("link", name="Graph").click()
        expect(self.page.locator(".root")).to_have_text(MARKUP)
        self.look("markup-graph")
        self.page.get_by_role("link", name="Sessions").click()
        expect(self.page.locator(".digest .request")).to_contain_text(MARKUP)
        self.look("markup-sessions")
        self.assertEqual((self.page.title(), self.page.locator("img").count()), ("Annals", 1))

    def test_sessions_are_listed_by_file_branch_and_day_and_lead_to_their_turns(self) -> None:
        self.open("Sessions")
        expect(self.page.get_by_text("No sessions yet")).to_be_visible()
        self.annals("import", "--no-wait", str(TRANSCRIPTS))
        self.page.reload()
        requests = self.page.locator(".digest li > .request")
        expect(requests).to_have_text([re.compile(it) for it in ("Export", "evening", "README", "grams")])
        expect(self.page.locator(".commit")).to_have_text("4be71c0 Tare the scale before each batch")
        expect(self.page.locator(".left-open .todo")).to_have_text("Add the CSV header")
        self.look("sessions")

        self.button("scale.rs").click()
        expect(self.page.get_by_label("File")).to_have_value("src/scale.rs")
        expect(requests).to_have_text([re.compile("evening"), re.compile("grams")])
        self.page.get_by_label("Since").fill("2024-03-05")
        expect(requests).to_have_count(1)
        expect(self.page.get_by_text("The filters leave out 1 other task.")).to_be_visible()
        self.page.locator(".remedy").press("Enter")
        expect(self.panel.locator("[aria-current] .said")).to_contain_text("needs a port")
        self.look("sessions-turn")
        self.press("Escape")
        expect(self.page.locator(".remedy")).to_be_focused()
        self.narrow()
        self.look("sessions-narrow")
        self.page.get_by_label("Branch").fill("export")
        expect(self.page.get_by_text("Nothing found")).to_be_visible()

    def test_ten_thousand_facts_are_shown_a_page_at_a_time(self) -> None:
        def triple(n: int) -> tuple[str, str, str, date, date | None]:
            start = date(2015, 1, 1) + timedelta(days=n * 7919 % 3650)
            end = start + timedelta(days=200) if n % 3 == 0 else None
            subject, predicate = f"service {n % 400}" if n % 2 else "user", ["uses", "owns", "depends_on"][n // 7 % 3]
            return subject, predicate, f"service {n}x" if n > 800 else f"service {n // 2}", start, end

        self.import_facts(map(triple, range(10_000)))
        self.open("Graph")
        expect(self.page.get_by_role("heading", name=f"{len(self.facts()):,} facts now")).to_be_visible()
        self.page.get_by_label("At any time").check()
        expect(self.page.get_by_role("heading", name="10,000 facts")).to_be_visible()
        self.button("Older").press("Enter")
        expect(self.page.get_by_text("Page 2 of 200")).to_be_visible()
        expect(self.button("Older")).to_be_focused()
        self.assertLess(self.page.locator("*").count(), 1500)

        self.page.get_by_role("slider").fill("1800")
        self.look("large")
        self.page.get_by_role("searchbox").fill("9876x")
        self.rows.filter(has_text="service 9876x").click()
        expect(self.panel).to_contain_text("Imported from")
        expect(self.page.locator(".node.selected")).to_have_text("service 9876x")

    def test_the_opened_link_signs_in_once_and_a_token_does_until_it_is_revoked(self) -> None:
        os.mkfifo(opened := self.folder / "opened")
        (opener := self.folder / "xdg-open").write_text('#!/bin/sh\necho "$1" >"$OPENED"\n')
        opener.chmod(0o755)
        self.start(PATH=str(self.folder), OPENED=str(opened))
        self.page.goto(link := opened.read_text().strip())
        expect(self.page.get_by_role("banner")).to_contain_text("ana")
        self.page.reload()
        self.button("Sign out").click()
        expect(self.page.get_by_label("Token")).to_be_focused()
        self.page.goto(link)
        expect(self.page.get_by_role("alert")).to_contain_text("used already")
        self.look("sign-in")

        self.page.keyboard.type("wrong\n")
        expect(self.page.get_by_role("alert")).to_contain_text("unknown")
        created = self.annals("token", "create")
        self.page.keyboard.type(f"{created['token']}\n")
        expect(self.page.get_by_text("Nothing is remembered yet")).to_be_visible()
        self.annals("token", "revoke", created["id"])
        self.page.get_by_role("link", name="Facts").click()
        expect(self.page.get_by_role("alert")).to_contain_text("revoked")

    def test_thousands_of_facts_are_read_by_subject_and_kind_with_their_histories(self) -> None:
        def fact(n: int) -> tuple[str, str, str, date, date | None]:
            kind, who = list(SENTENCES)[n % 5], "user" if n % 2 else f"Person {n % 602}"
            start = date(2015, 1, 1) + timedelta(days=n * 7919 % 3650)
            end = start + timedelta(days=30) if kind == "plan" else None
            return who, kind, SENTENCES[kind].format(who=who, n=n), start, end

        self.import_facts(map(fact, range(5000)))
        for year, town in enumerate(["Oslo", "Bergen", "Leeds", "Ghent", "Porto"], 2016):
            self.annals("fact", "add", "Teo", "lives_in", town, "--time", f"{year}-03-01")
        self.page.add_init_script(AS_KINDS)
        self.open("Facts")
        heading, find = self.page.locator("main .headline"), self.page.get_by_role("searchbox")
        expect(heading).to_have_text("Everyone 5,005 facts")
        self.assertLess(self.page.locator("*").count(), 1500)
        self.look("facts")

        find.focus()
        self.press("Tab", "Tab", "ArrowDown", "Enter")
        expect(heading).to_have_text("user 2,500 facts")
        self.button("Show all 500 plans").press("Enter")
        expect(self.button("Plans")).to_be_focused()
        expect(self.rows).to_have_count(50)
        expect(self.page.locator(".fact").first).to_contain_text("Date passed")
        self.button("Older").press("Enter")
        expect(self.button("Older")).to_be_focused()
        expect(self.rows.first).to_be_in_viewport()
        self.page.reload()
        expect(self.page.get_by_text("Page 2 of 10")).to_be_visible()
        self.look("plans")

        self.button("All").click()
        find.fill("zurich 4321")
        self.press("ArrowDown", "Enter")
        self.button("Correct…").press("Enter")
        expect(self.dialog.get_by_role("radio")).to_have_count(2)
        expect(self.dialog.get_by_label("New sentence")).to_have_value(re.compile("^user ran race number 4321"))
        self.dialog.get_by_label("New sentence").fill("user watched race number 4321 in Zürich")
        self.press("Enter")
        expect(self.rows).to_have_text(["user watched race number 4321 in Zürich"])
        self.press("Escape")
        expect(self.page.locator(".fact")).to_be_focused()

        self.narrow()
        find.fill("")
        self.look("narrow-facts")
        self.page.get_by_label("About").select_option("")
        find.fill("oslo")
        expect(self.rows).to_contain_text(["Porto", "Ghent", "Leeds", "Oslo"])
        self.button("Show earlier (1)").click()
        expect(self.rows).to_contain_text(["Porto", "Ghent", "Leeds", "Bergen", "Oslo"])
        expect(self.page.locator(".fact").last).to_contain_text("1 Mar 2016 to 1 Mar 2017")
        self.look("narrow-history")

        self.page.set_viewport_size({"width": 1360, "height": 860})
        self.page.get_by_role("link", name="Graph").click()
        expect(self.page.locator(".root")).to_have_text("user")
        self.look("graph-of-sentences")
        self.button("Rome").click()
        expect(self.page.locator(".edge").first).to_contain_text("plan")

    def test_reload_and_back_keep_the_place_and_no_address_holds_it(self) -> None:
        self.tell_story()
        self.open()
        query = self.page.get_by_role("searchbox")
        query.press_sequentially("deploy fails")
        self.page.get_by_text("Filters").click()
        self.page.get_by_label("Role").select_option("user")
        expect(self.hits.first.locator("mark")).to_have_text(["deploy", "fails"])
        self.hits.first.click()
        self.page.reload()
        expect(query).to_have_value("deploy fails")
        expect(self.page.get_by_label("Role")).to_have_value("user")
        expect(self.panel).to_contain_text("Why it scores")

        self.page.get_by_role("link", name="Facts").click()
        query.fill("New York")
        self.rows.filter(has_text="New York").click()
        self.button("Show the conversation").click()
        self.page.reload()
        expect(self.panel.locator("mark")).to_contain_text("I live in New York")
        self.page.go_back()
        expect(self.panel).to_contain_text("Replaced by Chicago")
        self.page.go_back()
        expect(self.panel).to_be_hidden()
        expect(query).to_have_value("New York")
        expect(self.page.locator(".fact:focus")).to_contain_text("New York")
        self.page.go_back()
        self.page.go_back()
        expect(self.panel).to_contain_text("FATAL 53300")
        self.page.go_back()
        self.page.go_back()
        expect(query).to_have_value("")
        self.page.go_forward()
        expect(query).to_have_value("deploy fails")

        self.narrow()
        self.page.get_by_role("link", name="Graph").click()
        self.page.get_by_role("slider").fill("3")
        when = self.page.get_by_role("slider").get_attribute("aria-valuetext")
        self.rows.last.scroll_into_view_if_needed()
        self.page.reload()
        expect(self.page.get_by_role("slider")).to_have_attribute("aria-valuetext", str(when))
        expect(self.rows.last).to_be_in_viewport()

        self.assertEqual([url for url in [*self.requests, self.page.url] if re.search("deploy|York", url)], [])
        self.button("Sign out").click()
        expect(self.page.get_by_label("Token")).to_be_visible()
        self.assertEqual(self.page.evaluate("sessionStorage.length + localStorage.length"), 0)

    def test_a_correction_is_whole_or_absent_when_the_connection_drops(self) -> None:
        self.annals("fact", "add", "me", "likes", "tea", "--time", "2024-05-01T20:00:00-07:00")
        self.open("Facts")
        for is_sent, left in ((False, "tea"), (True, "coffee")):
            self.correct("likes tea", "The value is wrong", "coffee")
            self.page.evaluate(DROP_CONNECTION, is_sent)
            self.button("Correct it").click()
            expect(self.dialog.get_by_role("alert")).to_contain_text("all of this or none")
            self.assertEqual(self.facts("--history"), [left])
            self.button("Cancel").click()
            expect(self.rows).to_have_text([f"user likes {left}"])

        # This day began in UTC before the fact did.
        self.correct("likes coffee", "It has changed", "water")
        self.dialog.get_by_label("When").fill("2024-05-02")
        self.button("Correct it").click()
        expect(self.page.locator(".fact.absent")).to_contain_text("1 May 2024 to 2 May 2024")

    def test_the_end_of_a_session_clears_every_tab_and_says_what_was_not_saved(self) -> None:
        self.annals("fact", "add", "me", "likes", "tea")
        link, created = self.start(), self.annals("token", "create")
        self.page.goto(f"{self.url}#facts")
        self.page.get_by_label("Token").fill(created["token"])
        self.press("Enter")
        self.correct("likes tea", "It has changed", "coffee")
        self.annals("token", "revoke", created["id"])
        self.press("Enter")
        expect(self.page.get_by_role("alert")).to_contain_text("revoked")
        expect(self.page.locator(".notice p")).to_contain_text(["was not carried out", "New value: coffee"])
        expect(self.page.locator("body")).not_to_contain_text("likes tea")
        self.look("revoked")

        self.page.get_by_label("Token").fill(self.annals("token", "create")["token"])
        self.press("Enter")
        expect(self.panel).to_contain_text("likes tea")
        other = self.context.new_page()
        other.goto(link)
        other.get_by_role("link", name="Facts").click()
        self.page.bring_to_front()
        self.correct("likes tea", "The value is wrong", "cocoa")
        self.press("Enter")
        expect(other.locator(".fact")).to_contain_text("likes cocoa")

        self.correct("likes cocoa", "It has changed", "coffee")
        other.bring_to_front()
        other.get_by_role("button", name="Sign out").click()
        expect(self.page.get_by_role("alert")).to_contain_text("another tab")
        expect(self.page.locator(".notice")).to_have_text("“Correct this fact” was not carried out.")
        self.page.bring_to_front()
        self.page.reload()
        expect(self.page.get_by_label("Token")).to_be_visible()

    def test_filters_find_the_day_on_a_card_with_or_without_a_query(self) -> None:
        times = ["2024-05-01T23:30:00-08:00", "2024-05-02T00:30:00+13:00", *["2024-06-01T12:00:00Z"] * 30]
        turns: list[dict[str, Any]] = [{"text": f"Note {n} on tea.", "time": time} for n, time in enumerate(times)]
        turns[0] |= {"room": "Kitchen", "role": "assistant", "metadata": {"git": {"tags": ["v1", 2]}}}
        (notes := self.folder / "notes.jsonl").write_text("\n".join(map(json.dumps, turns)))
        self.annals("import", str(notes))
        self.open()
        self.page.get_by_text("Filters").click()
        for query in ("", "tea"):
            self.page.get_by_role("searchbox").fill(query)
            for day, shown in (("2024-05-01", "1 May 2024, 23:30"), ("2024-05-02", "2 May 2024, 00:30"), ("", "")):
                self.page.get_by_label("Since").fill(day)
                self.page.get_by_label("Until").fill(day)
                expect(self.hits.locator("time")).to_have_text([shown] if day else [re.compile("2024")] * 20)
            for name, value in (("Room", "Kitchen"), ("Role", "assistant"), ("Metadata", "git.tags=2")):
                control = self.page.locator(".filters").get_by_label(name)
                choose = control.fill if name == "Metadata" else control.select_option
                choose(value)
                expect(self.hits).to_have_text([re.compile("Note 0 ")])
                choose("")
                expect(self.hits).to_have_count(20)

    def test_forgetting_shows_that_it_is_working_and_cannot_seem_cancelled(self) -> None:
        self.annals("add", "A secret.")
        self.open()
        self.hits.click()
        self.button("Forget episode").click()
        expect(self.dialog).to_contain_text("1 episode")
        held: list[Route] = []
        self.page.route("**/v1/forget", lambda route: held.append(route))
        self.dialog.get_by_role("button", name="Forget").click()
        expect(self.dialog.get_by_role("status")).to_contain_text("cannot be stopped")
        expect(self.button("Cancel")).to_be_disabled()
        self.press("Escape", "Escape", "Escape", "Enter")
        self.look("forgetting")
        expect(self.dialog).to_be_visible()
        self.assertEqual(len(held), 1)
        held[0].continue_()
        expect(self.page.get_by_text("Forgot 1 episode")).to_be_visible()
        expect(self.page.get_by_role("searchbox")).to_be_focused()

    def test_a_match_deep_in_a_long_turn_is_marked_and_in_view(self) -> None:
        filler = "Nothing much happened on this line. 🙂\n" * 150
        for text in (filler, f"{filler}The valve is a Zephyrine.\n{filler}"):
            self.annals("add", text, "--session", "long")
        self.narrow()
        self.open()
        self.page.get_by_role("searchbox").fill("zephyrine")
        expect(self.hits.first.locator("mark")).to_be_in_viewport()
        self.hits.first.click()
        expect(self.panel.locator("mark")).to_have_text("Zephyrine")
        expect(self.panel.locator("mark")).to_be_in_viewport()
        self.look("narrow-match")
        self.button("Show earlier").press("Enter")
        self.press("Enter")
        expect(self.panel.locator("[aria-current] .said")).to_be_focused()


if __name__ == "__main__":
    unittest.main()
