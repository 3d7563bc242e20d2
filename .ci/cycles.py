"""Fails if any Rust files import one another in a circle, if a module imports from its crate's root, or if a front end
reaches past the library's public modules.

An import counts against the file that defines the name, whatever re-exports it passes through. Tests are left out.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOTS = [*Path().glob("*/src/lib.rs"), Path("src/lib.rs")]
USE = r"(?m)^ *(?:pub\S* )?use ([^;]+);"
Module = tuple[str, ...]


def modules(file: Path, module: Module = ()) -> Iterator[tuple[Module, Path]]:
    """The module in `file`, and those beneath it."""
    yield module, file
    for name in re.findall(r"^(?:pub\S* )?mod (\w+);", source(file), re.MULTILINE):
        plain = file.parent / f"{name}.rs"
        yield from modules(plain if plain.exists() else file.parent / name / "mod.rs", (*module, name))


def source(file: Path) -> str:
    """A file's code, without its comments, its tests and any list of exports to Python."""
    code = re.sub(r"^\s*//.*", "", file.read_text(), flags=re.MULTILINE)
    code = re.sub(r"#\[cfg\(test\)\]\n(#\[.*\n)*(pub\S* )?mod \w+;", "", code)
    return re.split(r"#\[cfg\(test\)\]\nmod tests|#\[pymodule\]", code)[0]


def paths(tree: str) -> Iterator[Module]:
    """Each path in the text of a `use`, such as `a::{b, c::{self, d}}`."""
    stack: list[Module] = [()]
    for path, mark in re.findall(r"\s*([\w:*]*)(?: as \w+)?\s*([{},]|$)", tree):
        parts = tuple(part for part in path.split("::") if part)
        if mark == "{":
            stack.append(stack[-1] + parts)
        elif parts:
            yield stack[-1] + (() if parts == ("self",) else parts)
        if mark == "}":
            stack.pop()


class Crate:
    def __init__(self, root: Path) -> None:
        self.files = dict(modules(root))
        self.code = {module: source(file) for module, file in self.files.items()}
        self.uses = {
            module: [path for tree in re.findall(USE, code) for path in paths(tree)]
            for module, code in self.code.items()
        }

    def definer(self, module: Module, path: Module) -> Module | None:
        """The module that defines what `path` names in `module`; none if another crate does."""
        for index, name in enumerate(path):
            if name in ("crate", "super", "self"):
                module = {"crate": (), "super": module[:-1], "self": module}[name]
            elif (*module, name) in self.files:
                module = (*module, name)
            elif imported := next((it for it in self.uses[module] if it[-1] == name and len(it) > 1), None):
                return self.definer(module, imported + path[index + 1 :]) if imported[0] != name else None
            else:
                return module if index > 0 else None
        return module

    def imports(self, module: Module) -> set[Module]:
        """The modules whose items it uses. A re-export is no use."""
        code = re.sub(USE + r"|\bmod \w+;|pub\(in [\w:]+\)", "", self.code[module])
        # Paths, types, constants and calls; a variable may have the name of a function.
        mentions = re.findall(r"(?<![\w.:])(?:\w+(?:::\w+)+|[A-Z]\w*|\w+(?=\())", code)
        # A trait is used without being mentioned.
        private = re.findall(r"(?m)^ *use ([^;]+);", self.code[module])
        used = [tuple(path.split("::")) for path in mentions]
        used += [path for tree in private for path in paths(tree) if path[-1][0].isupper()]
        return {found for path in used if (found := self.definer(module, path)) is not None} - {module}


def faults(root: Path) -> Iterator[str]:
    crate = Crate(root)
    graph = {module: crate.imports(module) for module in crate.files}
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            break
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield " uses ".join(str(crate.files[module]) for module in circle)
            graph[circle[0]].remove(circle[1])
    if root == Path("src/lib.rs"):
        for module, uses in crate.uses.items():
            for path in uses:
                if path[0] == "crate" and path[1:2] not in crate.files:
                    yield f"{crate.files[module]} takes {path[1]} from {root}"
        for module, code in crate.code.items():
            private = (
                r"\bcrate::(?!cli\b)\w+|\bannals::(?!backend|limits)\w+::[A-Z{]"
                if module[:1] == ("cli",)
                else r"\bcli::"
            )
            for name in re.findall(private, code):
                if not name.startswith("annals::") or (name.split("::")[1],) in crate.files:
                    yield f"{crate.files[module]} reaches across to {name}"


if __name__ == "__main__":
    found = [fault for root in ROOTS for fault in faults(root)]
    sys.exit("\n".join(found) or None)
