"""What programs depend on, as facts of one line each. Run it to add the new ones to the baseline."""

import enum
import inspect
import re
import subprocess
import tempfile
from pathlib import Path

from c_header import INCLUDES, Header, cc
from pycparser import c_ast
from support import ROOT

import libtimewheel

BASELINE = Path(__file__).with_name("baseline.txt")


def spelling(node):
    """A C type without the names of parameters, which are free to change."""
    if isinstance(node, c_ast.IdentifierType):
        return " ".join(node.names)
    if isinstance(node, c_ast.Struct):
        return node.name
    if isinstance(node, c_ast.FuncDecl):
        return (
            f"({', '.join(map(spelling, node.args.params))}) -> {spelling(node.type)}"
        )
    if isinstance(node, c_ast.ArrayDecl):
        return f"{spelling(node.type)}[{node.dim.value}]"
    if isinstance(node, c_ast.PtrDecl):
        return f"*{' '.join([*node.quals, spelling(node.type)])}"
    if isinstance(node, c_ast.TypeDecl):
        return " ".join([*node.quals, spelling(node.type)])
    return spelling(node.type)


def measured(includes, questions):
    """Each text, followed by the compiler's value for its expression."""
    lines = "".join(
        f'printf("{text} %lld\\n", (long long)({value}));' for text, value in questions
    )
    with tempfile.TemporaryDirectory() as folder:
        cc(
            f"{includes}#include <stdio.h>\nint main(void) {{{lines}}}",
            "-o",
            f"{folder}/facts",
        )
        return subprocess.check_output([f"{folder}/facts"], text=True).splitlines()


def header_facts(includes=INCLUDES):
    header = Header(includes)
    macros = re.findall(r"^#define (TW_\w+)", cc(includes, "-E", "-dM"), re.MULTILINE)
    questions = [
        (f"constant {name} {what}", value)
        for name in macros
        for what, value in (("is", name), ("has size", f"sizeof({name})"))
        if (name, what) != ("TW_VERSION", "is")
    ]
    for struct, fields in header.structs.items():
        for name, kind in fields.items():
            if name == "reserved":
                continue
            questions.append(
                (
                    f"field {struct}.{name}: {spelling(kind)} at",
                    f"offsetof({struct}, {name})",
                )
            )
        # One that starts with its size may grow, and so may one that only the library allocates.
        if next(iter(fields)) != "size" and struct not in ("tw_pointers", "tw_numbers"):
            questions.append((f"struct {struct} has size", f"sizeof({struct})"))
    return {
        *measured(includes, questions),
        *(
            f"function {name}{spelling(kind)}"
            for name, kind in header.functions.items()
        ),
        *(f"type {name}: {spelling(kind)}" for name, kind in header.typedefs.items()),
    }


def export_facts(library):
    symbols = subprocess.check_output(
        ["nm", "-D", "--defined-only", library], text=True
    )
    return {
        f"export {library.name} {line.split()[-1]}" for line in symbols.splitlines()
    }


def parameter_facts(name, function):
    for position, it in enumerate(inspect.signature(function).parameters.values()):
        place = "by keyword" if it.kind is it.KEYWORD_ONLY else f"at {position}"
        place += " only" * (it.kind is it.POSITIONAL_ONLY)
        if it.name != "self":
            yield f"python {name}({it.replace(annotation=it.empty)}) {place}"


def python_facts():
    for name in libtimewheel.__all__:
        yield f"python {name}"
        kind = getattr(libtimewheel, name)
        if not isinstance(kind, type):
            continue
        if issubclass(kind, Exception):
            yield from (
                f"python {name} is a {base.__name__}" for base in kind.__mro__[1:-2]
            )
        elif issubclass(kind, enum.Enum):
            yield from (f"python {name}.{it.name} is {it.value}" for it in kind)
        else:
            yield from member_facts(name, kind)


def member_facts(name, kind):
    # The other classes are only ever handed out.
    made_by_users = (
        "Wheel",
        "Scheduler",
        "DelayQueue",
        "Retrier",
        "LeaseKeeper",
        "Purgatory",
    )
    if name.endswith(made_by_users):
        yield from parameter_facts(name, kind)
    protocols = ("__len__", "__enter__", "__exit__", "__aenter__", "__aexit__")
    for member in {*dir(kind), *vars(kind).get("__annotations__", ())}:
        if member in protocols or not member.startswith("_"):
            value = getattr(kind, member, None)
            yield f"python {name}.{member}{' is async' * inspect.iscoroutinefunction(value)}"
            if callable(value) and member not in protocols:
                yield from parameter_facts(f"{name}.{member}", value)


def facts():
    libraries = [
        ROOT / f"target/release/lib{name}.so"
        for name in ("timewheel", "timewheel_queue")
    ]
    return header_facts().union(python_facts(), *map(export_facts, libraries))


def baseline():
    return set(BASELINE.read_text().splitlines())


if __name__ == "__main__":
    BASELINE.write_text("".join(f"{fact}\n" for fact in sorted(baseline() | facts())))
