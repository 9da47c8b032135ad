"""The package's declarations and version cannot drift from the library's."""

import ctypes
import importlib
import pkgutil
import re
from ctypes import CFUNCTYPE, POINTER, c_double, c_int32, c_int64, c_uint64, c_void_p

import pytest
from c_header import INCLUDES, Header, cc
from support import ROOT, run_python

import libtimewheel as tw
from libtimewheel._native.timers import tw_event, tw_timer_spec

MODULES = [
    importlib.import_module(module.name)
    for module in pkgutil.walk_packages(tw.__path__, "libtimewheel.")
    if "native" in module.name
]
NAMES = [item for module in MODULES for item in vars(module).items()]
STRUCTS = {
    value: name
    for name, value in NAMES
    if name.startswith("tw_")
    and isinstance(value, type)
    and issubclass(value, ctypes.Structure)
}
SIGNATURES = [
    item for name, table in NAMES if name == "SIGNATURES" for item in table.items()
]
MAJOR, MINOR, PATCH = map(int, tw.__version__.split("."))
VERSION_NUMBER = MAJOR * 1_000_000 + MINOR * 1000 + PATCH


@pytest.fixture(scope="module")
def header():
    return Header()


def assert_in_c(conditions):
    assert conditions
    checks = "".join(f'_Static_assert({it}, "{it}");\n' for it in conditions)
    cc(INCLUDES + checks, "-fsyntax-only", "-I", str(ROOT / "include"))


@pytest.mark.parametrize(
    ("name", "signature"), SIGNATURES, ids=[name for name, _ in SIGNATURES]
)
def test_function(header, name, signature):
    assert header.has_signature(header.functions[name], *signature)


@pytest.mark.parametrize("struct", STRUCTS, ids=STRUCTS.values())
def test_struct(header, struct):
    fields = header.structs[STRUCTS[struct]]
    assert [name for name, _ in struct._fields_] == list(fields)
    assert [
        name for name, kind in struct._fields_ if not header.matches(fields[name], kind)
    ] == []
    assert_in_c([f"sizeof({STRUCTS[struct]}) == {ctypes.sizeof(struct)}"])


def test_constants():
    assert_in_c(
        [f"{name} == {value}" for name, value in NAMES if name.startswith("TW_")]
    )


@pytest.mark.parametrize(
    ("field", "declared", "is_right"),
    [
        ("callback", CFUNCTYPE(None, c_void_p, POINTER(tw_event)), True),
        ("callback", CFUNCTYPE(None, c_void_p, POINTER(tw_timer_spec)), False),
        ("callback", CFUNCTYPE(c_int32, c_void_p, c_void_p), False),
        ("callback", CFUNCTYPE(None, c_void_p), False),
        ("due", c_uint64, False),
        ("due", c_double, False),
        ("due", c_void_p, False),
        ("context", c_int64, False),
        ("reserved", c_uint64 * 2, False),
    ],
)
def test_the_comparison_tells_right_from_wrong(header, field, declared, is_right):
    assert header.matches(header.structs["tw_event"][field], declared) == is_right


def test_the_crate_the_header_and_the_package_have_one_version():
    manifest = (ROOT / "Cargo.toml").read_text()
    assert re.search(r'^version = "(.*)"', manifest, re.MULTILINE)[1] == tw.__version__
    assert_in_c([f"TW_VERSION == {VERSION_NUMBER}"])


@pytest.mark.parametrize(
    ("stub", "complaint"),
    [
        (
            f"unsigned tw_version(void) {{ return {VERSION_NUMBER - 1}; }}",
            f"needs {tw.__version__}",
        ),
        ("int unrelated;", "cannot use"),
        (None, "is not in"),
    ],
    ids=["older", "foreign", "missing"],
)
def test_import_refuses_an_unfit_library(tmp_path, stub, complaint):
    if stub:
        cc(stub, "-shared", "-fPIC", "-o", str(tmp_path / "libtimewheel.so"))
    result = run_python("import libtimewheel", LIBTIMEWHEEL_DIR=str(tmp_path))
    last_line = result.stderr.splitlines()[-1]
    assert last_line.startswith("ImportError") and complaint in last_line
