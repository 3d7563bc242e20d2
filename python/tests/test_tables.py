import json

import annals
import pytest


@pytest.fixture
def store(tmp_path):
    memory = annals.Memory(tmp_path / "store")
    memory.user("ana").add("Herons by the river.", time="2024-03-05T09:30:00+01:00", metadata={"n": 1})
    memory.user("ana").add("Herons again.", metadata={"n": "two"})
    memory.user("ana").add_fact("me", "likes", "herons")
    return memory


def test_results_have_the_same_columns_with_or_without_hits(store):
    found, none = (store.user("ana").search(it, mode="keyword", explain=True) for it in ["river herons", "zebra"])
    assert found.to_arrow().schema == none.to_arrow().schema
    frame = found.to_pandas()
    assert list(frame.text) == ["Herons by the river.", "Herons again."]
    assert frame.time[0].isoformat() == "2024-03-05T08:30:00+00:00"
    assert [json.loads(it) for it in frame.metadata] == [{"n": 1}, {"n": "two"}]
    assert frame.score[0] == found[0].score


def test_facts_and_pages_are_tables_too(store):
    ana = store.user("ana")
    assert annals.to_arrow(ana.facts()).to_pylist()[0]["evidence"][0]["origin"]["kind"] == "stated"
    assert list(ana.list().to_pandas().id) == [it.id for it in ana.log()]


def test_a_pseudonymised_snapshot_has_only_facts(store, tmp_path):
    snapshot = store.snapshot(tmp_path / "analysis", pseudonymise=True)
    (fact,) = snapshot.to_arrow("facts").to_pylist()
    assert (fact["object"], fact["user"][:5]) == ("herons", "user_")
    with pytest.raises(annals.NotFoundError, match="episodes"):
        snapshot.to_arrow()


def test_a_snapshot_is_read_and_restored(store, tmp_path):
    snapshot = store.snapshot(tmp_path / "monday")
    assert list(snapshot.to_pandas().text) == ["Herons by the river.", "Herons again."]
    assert annals.Snapshot(tmp_path / "monday").to_arrow("facts")["object"].to_pylist() == ["herons"]
    assert annals.Memory(tmp_path / "copy").restore(snapshot.location)["episodes"] == 2
    with pytest.raises(annals.NotFoundError):
        annals.Snapshot(tmp_path).to_arrow()
