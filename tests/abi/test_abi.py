"""Nothing that a release offered has gone or changed."""

import pytest
from c_header import cc
from support import ROOT
from surface import baseline, export_facts, facts, header_facts


def test_every_fact_in_the_baseline_still_holds():
    assert sorted(baseline() - facts()) == []


def test_the_baseline_has_every_addition():
    assert sorted(facts() - baseline()) == [], (
        "if these are to be kept for good: make abi-baseline"
    )


@pytest.mark.parametrize(
    ("old", "new", "is_a_break"),
    [
        ("tw_wheel_shrink(", "tw_wheel_trim(", True),
        ("size_t tw_wheel_pending", "int tw_wheel_pending", True),
        ("tw_id id, tw_time delay", "tw_time delay, tw_id id", True),
        ("TW_MORE 1", "TW_MORE 4", True),
        ("INT64_C(1000)", "1000", True),
        ("int32_t tw_status", "int64_t tw_status", True),
        ("uint64_t cadence;", "uint64_t extra; uint64_t cadence;", True),
        ("} tw_event;", "uint64_t extra; } tw_event;", True),
        ("} tw_timer_spec;", "uint64_t extra; } tw_timer_spec;", False),
        ("tw_time delay)", "tw_time wait)", False),
    ],
)
def test_the_check_tells_a_break_from_a_harmless_change(old, new, is_a_break):
    text = (ROOT / "include/timewheel.h").read_text()
    assert old in text
    before, after = header_facts(text), header_facts(text.replace(old, new))
    assert before <= baseline() and bool(before - after) == is_a_break


def test_the_check_reads_exports_from_the_library(tmp_path):
    stub = tmp_path / "libtimewheel.so"
    cc("int tw_version(void) { return 0; }", "-shared", "-fPIC", "-o", str(stub))
    assert export_facts(stub) & baseline() == {"export libtimewheel.so tw_version"}
