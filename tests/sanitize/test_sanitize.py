"""The C and C++ tests under each tool, and proof that each tool is watching."""

import pytest
from servers import Server
from support import ROOT
from tools import TOOLS

SOURCES = {path.name: path for path in sorted(ROOT.glob("c_tests/*.c*"))}
ON_A_QUEUE = ("queue_calls.c", "cpp_queue.cpp")
FLAGS = {"cpp_no_exceptions.cpp": ["-fno-exceptions", "-fno-rtti"]}

LEFT_OUT = {
    "patterns_memory_cap.c": "the tools need more address space than it allows",
    "queue_churn.c": "a million messages, through the same calls as queue_calls.c",
    "queue_hard_times.cpp": "it caps the address space too",
    "queue_own_sqlite.c": "it tests only what is exported",
}
# A forked child forgets what it inherits.
FORKING = ("scheduler_fork.c", "patterns_lifetimes.c")

CASES = [(tool, name) for tool in TOOLS for name in SOURCES if name not in LEFT_OUT]
# Valgrind computes a long double with the precision of a double.
CASES.remove(("valgrind", "cpp_time.cpp"))


def assert_clean(result):
    assert result.returncode == 0, result.stderr


@pytest.fixture
def stores(tmp_path):
    with Server(tmp_path) as server:
        yield [tmp_path / "queue.db", server.address]


@pytest.mark.parametrize(("tool", "name"), CASES)
def test_program(tool, name, tmp_path, request):
    tool = TOOLS[tool]
    program = tool.build(SOURCES[name], tmp_path, *FLAGS.get(name, []))
    if name in ON_A_QUEUE:
        for address in request.getfixturevalue("stores"):
            assert_clean(tool.run(program, address, "name"))
    elif name.startswith("queue_"):
        assert_clean(tool.run(program, tmp_path / "queue.db"))
    else:
        library = tool.libraries / "libtimewheel.so"
        assert_clean(tool.run(program, library, checks_leaks=name not in FORKING))


@pytest.mark.parametrize("tool", TOOLS)
def test_everything_at_once(tool, tmp_path, stores):
    program = TOOLS[tool].build(ROOT / "tests/soak/busy_server.cpp", tmp_path)
    assert_clean(TOOLS[tool].run(program, "5", *stores))


@pytest.mark.parametrize(
    ("tool", "fault", "report"),
    [
        ("asan_ubsan", "freed_wheel", "heap-use-after-free"),
        ("asan_ubsan", "leaked_wheel", "detected memory leaks"),
        ("asan_ubsan", "overflowing_delay", "signed integer overflow"),
        ("tsan", "shared_wheel", "data race"),
        ("valgrind", "freed_wheel", "Invalid read"),
        ("valgrind", "leaked_wheel", "definitely lost"),
        ("valgrind", "unset_options", "uninitialised value"),
    ],
)
def test_a_planted_fault_is_caught(tool, fault, report, tmp_path):
    program = TOOLS[tool].build(ROOT / "tests/sanitize/planted_faults.c", tmp_path)
    result = TOOLS[tool].run(program, fault)
    assert result.returncode != 0 and report in result.stderr, result.stderr
