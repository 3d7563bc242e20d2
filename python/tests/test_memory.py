"""What a user's methods do, alike in a folder and on a server."""

import asyncio
import os
import pickle
import socket
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path

import annals
import pytest


def texts(episodes):
    return [it.text for it in episodes]


def test_an_episode_comes_back_as_it_was_given_and_only_to_its_user(memory):
    zoe, said = memory.user("Zoë 数"), datetime(2024, 3, 5, 9, 30, tzinfo=timezone(timedelta(hours=1)))
    text, metadata = (
        'The key is under the fern 🌿 {0} "quoted"\r\n',
        {"floor": 2, "tags": ["a", None], "on": date(2024, 1, 2)},
    )
    added = zoe.add(text, session="s", time=said, wing="home", metadata=metadata)

    episode = zoe.get(added.id)
    assert (episode.text, episode.user, episode.time.isoformat()) == (text, "Zoë 数", said.isoformat())
    assert episode.metadata == {**metadata, "on": "2024-01-02"}
    assert zoe.search("where is the key?")[0].episode == episode
    assert "fern" in zoe.context("where is the key?").text
    assert [(it.name, it.episodes) for it in zoe.wings()] == [("home", 1)]

    assert not memory.user("ben").search("fern", mode="keyword")
    with pytest.raises(annals.NotFoundError):
        memory.user("ben").get(added.id)


def test_half_of_an_emoji_is_no_error(memory):
    ana = memory.user("ana")
    assert ana.get(ana.add("cut \ud83c").id).text == "cut \ufffd"


def test_messages_are_one_conversation_without_the_system_prompt(memory):
    ana = memory.user("ana")
    chat = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Which tea?"}, {"type": "image_url", "image_url": {}}]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {
            "role": "assistant",
            "content": [{"type": "reasoning", "text": "Hmm"}, {"type": "output_text", "text": "Oolong."}],
        },
    ]
    added = ana.add_messages(chat)
    assert (len(added.episodes), added.skipped, added.learned) == (2, 2, None)
    assert [(it.role, it.text) for it in ana.around(added.episodes[0].id)] == [
        ("user", "Which tea?"),
        ("assistant", "Oolong."),
    ]

    turn = {"role": "user", "content": "Thanks.", "id": "1"}
    outcomes = [ana.add_messages(turn, session=it).episodes[0].duplicate for it in ["a", "a", "b", None, None]]
    assert outcomes == [False, True, False, False, False]


def test_a_history_that_is_told_again_undoes_no_correction_and_no_erasure(memory):
    ana, history = memory.user("ana"), [{"role": "user", "content": it, "id": it} for it in ["One.", "Two.", "Three."]]
    one, two = ana.add_messages(history[:2], session="s").episodes
    ana.delete(one.id)
    ana.update(two.id, "Too.")
    assert ana.add_messages(history, session="s").skipped == 1
    assert texts(ana.log()) == ["Too.", "Three."]


def test_the_messages_of_sdks_are_taken_as_they_are(tmp_path):
    from langchain_core.messages import HumanMessage, SystemMessage
    from openai.types.chat import ChatCompletionMessage

    ana, call = annals.Memory(tmp_path).user(), {"type": "function_call", "name": "brew", "arguments": "{}"}
    ana.add_messages([SystemMessage("Be brief."), HumanMessage("Which tea?"), call])
    ana.add_messages(ChatCompletionMessage(role="assistant", content="Oolong."))
    assert [(it.role, it.text) for it in ana.log()] == [("user", "Which tea?"), ("assistant", "Oolong.")]


def test_waiting_tells_what_was_learned_and_what_ended(memory):
    ana = memory.user("ana")
    ana.add("I have a cat called Miso.")
    first = ana.add_messages("I live in New York.", time="2023-01-10", wait=True).learned
    second = ana.add_messages("I just moved to Chicago.", wait=True).learned
    assert ([it.object for it in first.new], first.ended) == (["New York"], [])
    assert ([it.object for it in second.new], [it.object for it in second.ended]) == (["Chicago"], ["New York"])
    assert [it.object for it in ana.facts(kind="attribute")] == ["Chicago"]
    assert ana.why(second.new[0].id).replaced[0].id == first.new[0].id


def test_pages_hold_each_episode_once(memory):
    ana = memory.user("ana")
    ana.add_all([f"Note {number}" for number in range(7)])
    pages = [ana.list(limit=3, oldest_first=True)]
    while pages[-1].next:
        pages.append(ana.list(limit=3, oldest_first=True, cursor=pages[-1].next))
    assert [texts(page) for page in pages] == [[f"Note {it}" for it in part] for part in [(0, 1, 2), (3, 4, 5), (6,)]]


def test_an_update_keeps_a_history_which_deleting_takes_too(memory):
    ana = memory.user("ana")
    id = ana.add("The code is on the fridge.", metadata={"a": 1, "b": 2}, expires=timedelta(days=2)).id
    assert timedelta(days=1) < ana.get(id).expires - datetime.now(UTC) <= timedelta(days=2)
    updated = ana.update(id, "The code is in the drawer.", metadata={"c": 3}, unset=["a"], never_expires=True)
    assert (updated.id, updated.metadata, updated.expires) == (id, {"b": 2, "c": 3}, None)
    assert texts(ana.history(id)) == ["The code is on the fridge.", "The code is in the drawer."]
    assert not ana.search("fridge", mode="keyword")

    assert ana.preview_forget(id).episodes == 1
    assert ana.delete(id).episodes == 1
    with pytest.raises(annals.NotFoundError):
        ana.history(id)


def test_agents_and_runs_are_scopes(memory):
    ana = memory.user("ana")
    for agent, run in [("chef", "1"), ("chef", "2"), ("coach", "1")]:
        ana.add_messages(f"Plan {agent} {run}", agent=agent, run=run)
    assert texts(ana.log(agent="chef")) == ["Plan chef 1", "Plan chef 2"]
    assert texts(ana.search("plan", mode="keyword", agent="chef", run="1")) == ["Plan chef 1"]
    assert texts(ana.context("plan", agent="coach", session="1").working) == ["Plan coach 1"]
    assert ana.forget(agent="chef", run="1").episodes == 1
    assert ana.forget(agent="coach").episodes == 1
    assert texts(ana.log()) == ["Plan chef 2"]


def test_facts_are_stated_corrected_and_erased(memory):
    ana = memory.user("ana")
    leeds = ana.add_fact("me", "lives_in", "Leeds", time=date(2019, 6, 1))
    lisbon = ana.correct_fact(leeds.id, "Lisbon")
    rule = ana.say("Answer without emojis", kind="instruction")
    ana.add_alias("Lisboa", "Lisbon")
    assert ana.aliases() == {"Lisboa": "Lisbon"}
    assert [it.id for it in ana.facts("Lisboa")] == [lisbon.id]
    assert [it.object for it in ana.facts(as_of="2020-01-01")] == ["Leeds"]
    assert [it.id for it in ana.path("me", "Lisbon")] == [lisbon.id]
    assert ana.path("Lisbon", "Oslo") is None
    assert ana.pin_fact(lisbon.id).pinned
    assert ana.end_fact(lisbon.id).valid_to
    assert ana.delete(rule.id).facts == 1
    assert ana.facts() == []


def test_an_export_is_imported_whole(memory, tmp_path):
    ana = memory.user("ana")
    ana.add_all(["One.", {"text": "Two.", "expires": "2099-01-01", "agent": "chef"}])
    assert ana.export(tmp_path / "ana.jsonl") == 2
    assert ana.export_all(tmp_path / "all.jsonl") == (tmp_path / "all.jsonl").read_text().count('{"type":"') >= 2
    with annals.Memory(tmp_path / "copy") as copy:
        assert copy.import_(tmp_path / "ana.jsonl").added == 2
        assert copy.user("ana").log() == ana.log()
    with pytest.raises(annals.StorageError, match="cannot write"):
        ana.export(tmp_path / "absent" / "ana.jsonl")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda ana: ana.add(""), "text"),
        (lambda ana: ana.add([{"role": "user", "content": "Hi"}]), "add_messages"),
        (lambda ana: ana.add("Hi", time="soon"), "time"),
        (lambda ana: ana.add("Hi", expires="2001-01-01"), "already passed"),
        (lambda ana: ana.add("Hi", agent=""), "agent"),
        (lambda ana: ana.add("Hi", metadata={"n": float("nan")}), "JSON"),
        (lambda ana: ana.add("Hi", metadata={"n": object()}), "holds a"),
        (lambda ana: ana.add("Hi", user_id="ben"), "user_id"),
        (lambda ana: ana.add("Hi", user="ben"), "user"),
        (lambda ana: ana.add_messages([{"role": "user", "content": "Hi"}, {"role": "cat", "content": "Hi"}]), "role"),
        (lambda ana: ana.add_messages({"role": "user", "parts": [{"text": "Hi"}]}), "content"),
        (lambda ana: ana.search("Hi", top_k=3), "top_k"),
        (lambda ana: ana.forget(), "exactly one"),
        (lambda ana: ana.forget(agent=None, run=None), "exactly one"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(tmp_path, call, cause):
    ana = annals.Memory(tmp_path).user("ana")
    with pytest.raises(annals.InvalidError, match=cause) as raised:
        call(ana)
    assert ana.log() == []
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_a_closed_memory_says_so(memory):
    ana = memory.user("ana")
    memory.close()
    memory.close()
    with pytest.raises(annals.InvalidError, match="closed"):
        ana.add("Hi")


def test_the_store_is_the_commands_unless_another_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("ANNALS_STORE", str(tmp_path))
    monkeypatch.setenv("ANNALS_USER", "ana")
    memory = annals.Memory(settings={"offline": True})
    assert (memory.folder, memory.user().id) == (tmp_path, "ana")
    with pytest.raises(annals.InvalidError, match="ofline"):
        annals.Memory(settings={"ofline": True})
    for address in ["postgres://db/annals", "localhost:7411"]:
        with pytest.raises(annals.InvalidError, match="http://"):
            annals.Memory(address)


def test_awaited_calls_run_side_by_side(tmp_path):
    async def work():
        async with annals.AsyncMemory(tmp_path, settings={"consolidation.background": False}) as memory:
            workers, ana = memory.start_workers(), memory.user("ana")
            added = await asyncio.gather(*(ana.add(f"Note {number}") for number in range(200)))
            await workers.drain()
            assert {it.id for it in await ana.list(limit=1000)} == {it.id for it in added}
            assert (await memory.status())["pending_embeddings"] == 0
            with pytest.raises(annals.NotFoundError):
                await memory.user("ben").get(added[0].id)

    asyncio.run(work())


@pytest.mark.parametrize("name", ["Memory", "UserMemory", "Workers"])
def test_every_method_can_be_awaited(name):
    blocking, awaited = ({it for it in dir(getattr(annals, kind)) if it[0] != "_"} for kind in [name, f"Async{name}"])
    assert blocking == awaited


def test_the_first_answer_needs_no_extractor(tmp_path, monkeypatch, caplog):
    """The hub is a port of this test's that never answers, and the cache holds the embedder alone."""
    annals.Memory(tmp_path / "warm").user().add("Hi")
    annals.Memory(tmp_path / "warm").index()
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "huggingface")
    model = "models--sentence-transformers--all-MiniLM-L6-v2"
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / model).symlink_to(Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub"), model))
    with socket.create_server(("127.0.0.1", 0)) as hub:
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        memory = annals.Memory(tmp_path / "store")
        memory.start_workers()
        memory.user().add("I live in Leeds, and I'm allergic to peanuts.", session="monday")
        hub.settimeout(120)
        with hub.accept()[0] as download:
            assert b"flan-t5" in download.recv(4096)
            caplog.clear()
            assert "peanuts" in memory.user().context("What should I cook tonight?").text
            assert not caplog.messages, "it did not wait for the download to fail"


def test_a_wish_for_every_answer_is_in_every_context(tmp_path):
    ana = annals.Memory(tmp_path).user()
    ana.add_messages(["Write all answers in French.", "I marked the students' answers last night."], wait=True)
    context = ana.context("What is 17 times 3?")
    assert [it.text for it in context.facts if it.id in context.standing] == ["Write all answers in French"]
