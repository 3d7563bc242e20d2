"""What only a server can say."""

import asyncio
import socket

import annals
import pytest


def test_each_refusal_has_its_exception(serve, tmp_path):
    with serve(tmp_path, "--user-size", "2000") as server:
        own, reader = (
            annals.Memory(server.url, token=server.token("--user", "ana", *it)) for it in [[], ["--read-only"]]
        )
        assert own.user().get(own.user("ana").add("Hi").id).user == "ana"
        for error, call in [
            (annals.UnauthorizedError, lambda: annals.Memory(server.url, token="wrong").user().log()),
            (annals.ForbiddenError, lambda: own.user("ben").log()),
            (annals.ForbiddenError, lambda: reader.user().add("Hi")),
            (annals.QuotaExceededError, lambda: own.user().add("Hi " * 1000)),
            (annals.QuotaExceededError, lambda: own.user().add_messages(["Hi"] * 4, metadata={"a": "b" * 400})),
            (annals.InvalidError, lambda: own.user().add("")),
            (annals.InvalidError, lambda: own.status()),
            (annals.InvalidError, lambda: annals.Memory(server.url)),
        ]:
            with pytest.raises(annals.AnnalsError) as raised:
                call()
            assert raised.type is error
    with pytest.raises(annals.UnavailableError, match="annals serve"):
        own.user().log()


def test_a_request_over_the_rate_is_sent_again_and_done_once(serve, tmp_path):
    with serve(tmp_path, "--user-rate", "1", "--user-burst", "1") as server:
        ana = annals.Memory(server.url, token=server.token("--user", "ana")).user()
        ana.add("One."), ana.add("Two.")
        assert [it.text for it in ana.log()] == ["One.", "Two."]


def test_loopback_takes_no_proxy(serve, tmp_path, monkeypatch):
    with serve(tmp_path) as server, socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        for name in ["no_proxy", "NO_PROXY"]:
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        assert annals.Memory(server.url, token=server.token("--user", "ana")).user().log() == []


def test_many_calls_at_once_are_each_done_once(serve, tmp_path):
    async def work(ana):
        for _ in range(3):
            await asyncio.gather(*(ana.add(f"Note {number}") for number in range(150)))
        return len(await ana.list(limit=1000))

    with serve(tmp_path) as server:
        assert asyncio.run(work(annals.AsyncMemory(server.url, token=server.token("--user", "ana")).user())) == 450
