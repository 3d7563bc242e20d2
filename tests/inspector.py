"""Drives `annals ui` in Chromium. It needs ANNALS_TEST_BINARY and ANNALS_TEST_CHROMIUM.

If ANNALS_TEST_SCREENSHOTS names a folder, each view is saved there in light and dark.
"""

import json
import os
import re
import sqlite3
import subprocess
import tempfile
import unittest
from contextlib import ExitStack, closing
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Locator, expect, sync_playwright

CONVERSATION = Path(__file__).resolve().parents[1] / "fixtures/inspector.jsonl"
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


class Inspector(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        chromium = cls.enterClassContext(sync_playwright()).chromium
        cls.browser = chromium.launch(executable_path=os.environ["ANNALS_TEST_CHROMIUM"], args=CHROMIUM_FLAGS)
        cls.addClassCleanup(cls.browser.close)
        # Only so that a fault fails its test, and does not hang it.
        expect.set_options(timeout=60_000)

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.command = [os.environ["ANNALS_TEST_BINARY"], "--store", str(self.folder / "store"), "--user", "ana"]
        self.command += ["--json", "--setting", "consolidation.background=false"]
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("ANNALS_")}
        self.page = self.enterContext(self.browser.new_page(viewport={"width": 1360, "height": 860}))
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
        self.assertEqual([fault for fault in self.faults if "Failed to load resource" not in fault], [])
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

    def look(self, name: str) -> None:
        """Checks that nothing is wider than its place, and that dark is dark."""
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)
        too_wide = "all => all.filter(it => it.scrollWidth > it.clientWidth).map(it => it.localName)"
        self.assertEqual(self.page.locator("html, main, .panel-body, dialog").evaluate_all(too_wide), [])
        for scheme, red in (("dark", r"\d\d"), ("light", r"2\d\d")):
            self.page.emulate_media(color_scheme="dark" if scheme == "dark" else "light")
            expect(self.page.locator("body")).to_have_css("background-color", re.compile(rf"rgb\({red},"))
            if folder := os.environ.get("ANNALS_TEST_SCREENSHOTS"):
                self.page.screenshot(path=Path(folder) / f"{name}-{scheme}.png")

    def test_an_empty_store_says_what_to_do(self) -> None:
        self.open()
        expect(self.page.get_by_text("Nothing is remembered yet")).to_be_visible()
        self.assertNotIn("token", self.page.url)
        self.look("empty")
        self.press("3")
        expect(self.page.get_by_text("Up to date")).to_have_count(6)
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
        expect(self.hits.first).to_contain_text("keyword +")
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
        self.open("Facts")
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
        expect(self.panel.locator(".timeline bdi")).to_have_text(["New York", "Chicago"])
        expect(self.panel.locator("blockquote").first).to_contain_text("I live in New York")
        self.look("facts")
        self.button("Show the conversation").click()
        expect(self.panel.locator("mark")).to_contain_text("I live in New York")
        self.button("Back to Fact").click()
        expect(self.panel).to_contain_text("Timeline")
        self.press("Escape")
        self.page.locator(".node", has_text="Teo").press("Enter")
        expect(self.page.locator(".root")).to_have_text("Teo")
        expect(self.page.locator(".root")).to_be_focused()

        self.page.set_viewport_size({"width": 400, "height": 800})
        self.look("narrow")
        self.page.set_viewport_size({"width": 1360, "height": 860})
        self.press("3")
        expect(self.page.locator(".total").first).to_contain_text("13")
        self.annals("add", "One more.")
        expect(self.page.get_by_role("listitem").filter(has_text="Consolidation")).to_contain_text("1 episode to do")
        self.look("health")

    def test_facts_are_corrected_and_forgotten(self) -> None:
        self.tell_story()
        self.open("Facts")

        def correct(fact: str, kind: str, value: str = "") -> None:
            self.rows.filter(has_text=fact).click()
            self.button("Correct…").click()
            self.dialog.get_by_label(kind).check()
            if value:
                self.dialog.get_by_role("textbox", name="New value").fill(value)
                self.look("correct")
            self.button("Correct it").click()
            expect(self.rows.filter(has_text=fact)).to_have_count(0)

        correct("likes sardines", "It has changed", "tuna")
        self.assertEqual(self.facts("--about", "Miso", "--history"), ["Miso", "sardines", "tuna"])
        correct("studies architecture", "The value is wrong", "law")
        correct("lives in Lyon", "It was never true")
        self.assertEqual(self.facts("--about", "Teo", "--as-of", "2024-01-01"), ["Teo", "Porto", "law"])
        correct("likes running", "It has ended")
        self.assertIn("running", self.facts("--history"))

        self.rows.filter(has_text="lives in Chicago").click()
        self.button("Forget its sources…").click()
        expect(self.dialog).to_contain_text("2 episodes and 1 fact")
        self.look("forget")
        self.press("Enter")
        expect(self.dialog).to_be_hidden()
        self.assertIn("Chicago", self.facts())
        self.press("Enter", "Tab", "Enter")
        expect(self.rows.filter(has_text="lives in New York")).to_be_visible()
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
        expect(self.page.locator(".root")).to_have_text(MARKUP)
        self.look("markup-facts")
        self.assertEqual((self.page.title(), self.page.locator("img").count()), ("Annals", 1))

    def test_ten_thousand_facts_are_shown_a_page_at_a_time(self) -> None:
        def triple(n: int) -> tuple[object, ...]:
            start = date(2015, 1, 1) + timedelta(days=n * 7919 % 3650)
            end = str(start + timedelta(days=200)) if n % 3 == 0 else None
            subject, predicate = f"service {n % 400}" if n % 2 else "user", ["uses", "owns", "depends_on"][n // 7 % 3]
            return n, subject, predicate, f"service {n}x" if n > 800 else f"service {n // 2}", str(start), end, 1, None

        graph = self.folder / "knowledge_graph.sqlite3"
        with closing(sqlite3.connect(graph)) as database, database:
            database.execute("CREATE TABLE entities (id, name)")
            columns = "id TEXT, subject, predicate, object, valid_from, valid_to, confidence REAL, extracted_at"
            database.execute(f"CREATE TABLE triples ({columns})")
            database.executemany("INSERT INTO triples VALUES (?, ?, ?, ?, ?, ?, ?, ?)", map(triple, range(10_000)))
        self.annals("import", str(graph))
        self.open("Facts")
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
        expect(self.page.get_by_label("Token")).to_be_visible()


if __name__ == "__main__":
    unittest.main()
