"""Each package imports only those before it, and no module is part of an import cycle."""

import ast
from pathlib import Path

import networkx as nx
import pytest

import recoverable

SOURCE = Path(recoverable.__file__).parent
LAYERS = [
    *["support", "model", "language", "tables", "formula", "kernel", "graph", "show", "answer"],
    *["recover", "refute", "decide", "data", "statistics", "commands", "cli", "__main__"],
]
MODULES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in sorted(SOURCE.rglob("*.py"))
}


def imports(node):
    """Every dotted name imported under `node`, in functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    else:
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def upward_imports(tree, layer):
    """The imports that `layer` may not make. The bare package reaches every layer."""
    for name in imports(tree):
        top, used, *_ = [*name.split("."), None]
        if top == "recoverable" and LAYERS.index(used if used in LAYERS else "cli") > LAYERS.index(
            layer
        ):
            yield name


def test_each_package_imports_only_those_before_it():
    faults = [
        f"{module} imports {name}"
        for module, tree in MODULES.items()
        if module != "recoverable.__init__"
        for name in upward_imports(tree, module.split(".")[1])
    ]
    assert faults == []


@pytest.mark.parametrize("depth", [3, 9], ids=["folders", "modules"])
def test_no_import_cycle(depth):
    graph = nx.DiGraph()
    for module, tree in MODULES.items():
        for name in imports(tree):
            package = name.rpartition(".")[0]
            for used in MODULES.keys() & {name} or MODULES.keys() & {
                package,
                f"{package}.__init__",
            }:
                ends = {".".join(end.split(".")[:depth]): None for end in (module, used)}
                graph.add_edges_from([tuple(ends)] * (len(ends) == 2))
    assert len(graph) > 50
    assert [part for part in nx.strongly_connected_components(graph) if len(part) > 1] == []


@pytest.mark.parametrize(
    "code",
    [
        "import recoverable.refute.search",
        "from recoverable import check",
        "def verify():\n    from recoverable.decide import check",
        "class Model:\n    def _repr_svg_(self):\n        import recoverable.commands.draw.draw",
    ],
)
def test_an_upward_import_would_be_seen(code):
    assert list(upward_imports(ast.parse(code), "kernel"))
