"""The crate, packaged and as a git dependency."""

import shutil

import pytest
from support import CARGO_CACHE, PROGRAMS, run

CONSUMER = """
[package]
name = "consumer"
edition = "2024"

[[bin]]
name = "timer"
path = "timer.rs"

[dependencies]
libtimewheel = {{ git = "{url}", default-features = {default_features} }}
"""


def cargo(*arguments, cwd):
    quickly = {"CARGO_INCREMENTAL": 0, "CARGO_PROFILE_DEV_DEBUG": 0}
    return run("cargo", *arguments, cwd=cwd, CARGO_TARGET_DIR=CARGO_CACHE, **quickly)


def test_cargo_package(repository):
    # Packaged files have a fixed date, so an earlier run's build would pass for fresh.
    cargo("clean", "--package", "libtimewheel", cwd=repository)
    cargo("package", "--locked", cwd=repository)


@pytest.mark.parametrize("default_features", ["true", "false"])
def test_git_dependency(repository, tmp_path, default_features):
    manifest = CONSUMER.format(
        url=repository.as_uri(), default_features=default_features
    )
    (tmp_path / "Cargo.toml").write_text(manifest)
    shutil.copy(PROGRAMS / "timer.rs", tmp_path)
    # The same versions as the other routes, which are compiled already.
    shutil.copy(repository / "Cargo.lock", tmp_path)
    assert cargo("run", cwd=tmp_path) == "fired\n"
    assert ("cbindgen" in cargo("tree", cwd=tmp_path)) == (default_features == "true")
