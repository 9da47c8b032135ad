"""Imports run one way: down the layers, and with no circle inside one."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import libtimewheel as tw

PACKAGE = Path(tw.__file__).parent
LAYERS = [
    "_base",
    "_native",
    "_timers",
    "_wheel",
    "_driving",
    "_patterns",
    "_schedulers",
    "_delay_queue",
]
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path.read_text()
    for path in PACKAGE.glob("*/*.py")
}


def imports(module, source):
    """Those in functions and under `TYPE_CHECKING` too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (it.name for it in node.names)
        elif isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            parent = resolve_name(relative, module.rpartition(".")[0])
            for it in node.names:
                child = f"{parent}.{it.name}"
                yield child if child in SOURCES else parent


def graph(sources):
    return {
        module: {it for it in imports(module, source) if it.startswith("libtimewheel")}
        for module, source in sources.items()
    }


def layer(module):
    return LAYERS.index(module.split(".")[1])


def test_no_module_imports_from_a_layer_above():
    edges = [(it, used) for it, uses in graph(SOURCES).items() for used in uses]
    assert len(edges) > 100
    assert [(it, used) for it, used in edges if layer(used) > layer(it)] == []


def test_there_is_no_circle():
    assert set(TopologicalSorter(graph(SOURCES)).static_order()) == set(SOURCES)


def test_a_circle_that_only_a_type_checker_sees_is_found():
    planted = {"libtimewheel._timers.timer": "if TYPE_CHECKING:\n from . import core"}
    with pytest.raises(CycleError):
        TopologicalSorter(graph({**SOURCES, **planted})).prepare()
