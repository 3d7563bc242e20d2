"""Threads, signals, `fork` and exit. Each case is a program of its own, which a fault would hang or crash."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import asyncio, multiprocessing, os, signal, socket, sys, threading, time
import annals
memory = annals.Memory(sys.argv[1], settings={"consolidation.background": False})
ana = memory.user("ana")
"""

# `stuck.consolidate()` waits for an extractor that never answers.
STUCK = """
extractor = socket.create_server(("127.0.0.1", 0))
settings = {"consolidation.extractor": "ollama", "consolidation.model": "m", "consolidation.url": f"http://127.0.0.1:{extractor.getsockname()[1]}"}
stuck = annals.AsyncMemory(sys.argv[1], settings=settings).user("ana")
ana.add("I live in Leeds.")
"""

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork and signals")


def run(tmp_path, *parts):
    program = PRELUDE + "".join(map(textwrap.dedent, parts))
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", program, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@needs_fork
def test_ctrl_c_ends_a_call_that_has_released_the_gil_and_the_store_goes_on(tmp_path):
    program = """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    def interrupt():
        global request
        request = extractor.accept()
        os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=interrupt).start()
    try:
        stuck.blocking.consolidate()
    except KeyboardInterrupt:
        stuck.blocking.add("After.")
        print(len(ana.log()))
    """
    assert run(tmp_path, STUCK, program) == ["2"]


def test_a_cancelled_call_frees_its_thread(tmp_path):
    program = """
    async def main():
        global request
        call = asyncio.create_task(stuck.consolidate())
        request = await asyncio.to_thread(extractor.accept)
        call.cancel()
        print(len(await stuck.log()))
    asyncio.run(main())
    """
    assert run(tmp_path, STUCK, program) == ["1"]


def test_exit_is_clean_while_workers_and_daemon_threads_are_busy(tmp_path):
    program = """
    memory.start_workers()
    begun = threading.Barrier(5)
    def work():
        ana.add("Herons by the river."), ana.search("birds"), begun.wait()
        while True:
            ana.add("Herons by the river."), ana.search("birds")
    for _ in range(4):
        threading.Thread(target=work, daemon=True).start()
    begun.wait()
    print(ana.add("The last.").id)
    """
    [last] = run(tmp_path, program)
    assert run(tmp_path, f"print(ana.get({last!r}).text, memory.verify()['ok'])")[1:] == ["last.", "True"]


@needs_fork
def test_children_use_the_parents_memory_while_its_threads_and_workers_do(tmp_path):
    program = """
    memory.start_workers()
    done, counts = threading.Event(), []
    def work():
        while not done.is_set():
            counts.append(ana.add_all(["Herons by the river."] * 2)), ana.search("birds")
    def child(number):
        ana.add_all([f"Child {number} saw a {it}." for it in ["kite", "wren", "rook"] * 9])
        memory.index()
        assert ana.search(f"Child {number} wren", rerank=True)[0].text == f"Child {number} saw a wren."
    ana.add_all(["Gulls.", "Terns."]), ana.search("birds", rerank=True)
    thread = threading.Thread(target=work)
    thread.start()
    children = [multiprocessing.get_context("fork").Process(target=child, args=[it]) for it in range(3)]
    for each in children:
        each.start()
    for each in children:
        each.join()
    done.set(), thread.join()
    memory.start_workers().drain()
    status = memory.status()
    print(*(it.exitcode for it in children), status["episodes"] - 2 * len(counts), status["pending_embeddings"])
    """
    assert run(tmp_path, program) == ["0", "0", "0", "83", "0"]


@needs_fork
def test_a_child_that_exits_in_the_usual_way_leaves_its_parent_whole(tmp_path):
    program = """
    async def add(text):
        await awaited.add(text)
    awaited = annals.AsyncMemory(sys.argv[1]).user("ana")
    asyncio.run(add("Parent."))
    if not (child := os.fork()):
        asyncio.run(add("Child."))
        sys.exit()
    print(os.waitpid(child, 0)[1])
    ana.add("Again.")
    print(*(it.text for it in ana.log()))
    """
    assert run(tmp_path, program) == ["0", "Parent.", "Child.", "Again."]
