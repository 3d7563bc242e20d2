"""The package's types, against the server's OpenAPI document."""

import dataclasses
import inspect
import typing

import annals
import httpx
import pytest
from annals import arguments, episodes, facts, recall, sessions


@pytest.fixture
def schemas(serve, tmp_path):
    with serve(tmp_path) as server:
        return httpx.get(f"{server.url}/openapi.json", trust_env=False).json()["components"]["schemas"]


def test_each_reply_has_the_documents_fields(schemas):
    kinds = {
        it
        for module in [episodes, facts, recall, sessions]
        for it in vars(module).values()
        if dataclasses.is_dataclass(it)
    }
    for kind in kinds - {annals.ImportReport}:
        schema = schemas[kind.__name__]
        forms = schema.get("oneOf", [schema])
        sent = {name: it for form in forms for name, it in form["properties"].items()}
        fields = {it.name.removesuffix("_"): it for it in dataclasses.fields(kind)}
        assert fields.keys() ^ sent.keys() == {annals.Hit: {"passage"}, annals.AddedMessages: {"learned"}}.get(
            kind, set()
        ), kind
        for name in fields.keys() & sent.keys():
            is_required = fields[name].default is fields[name].default_factory is dataclasses.MISSING
            assert is_required == all(name in form["required"] for form in forms), (kind, name)
            assert ("datetime" in str(fields[name].type)) == (sent[name].get("format") == "date-time"), (kind, name)


def test_each_method_takes_what_its_request_does(schemas):
    for method, request, differences in [
        ("add", "Add", set()),
        ("add_messages", "AddMessages", {"wait"}),
        ("update", "Update", set()),
        ("relabel", "Relabel", set()),
        ("search", "Search", {"passage_bytes"}),
        ("context", "Context", set()),
        ("list", "Log", {"around", "turns"}),
        ("sessions", "Sessions", {"day"}),
        ("facts", "Facts", {"hops"}),
        ("forget", "Forget", {"fact", "with_episodes", "dry_run"}),
    ]:
        taken = set()
        for name, parameter in inspect.signature(getattr(annals.UserMemory, method)).parameters.items():
            is_many = parameter.kind is parameter.VAR_KEYWORD
            taken |= set(typing.get_args(parameter.annotation)[0].__annotations__ if is_many else [name])
        assert (taken - {"self"}) ^ (schemas[f"{request}Request"]["properties"].keys() - {"user"}) == differences, (
            method
        )


def test_each_choice_has_the_documents_values(schemas):
    for name in ["Role", "FactKind"]:
        assert typing.get_args(getattr(arguments, name)) == tuple(it["const"] for it in schemas[name]["oneOf"])
