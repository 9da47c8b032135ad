"""The crate, packaged and as a git dependency."""

import shutil

import pytest
from support import PROGRAMS, assert_the_command_works, run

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


def test_cargo_package(repository, tmp_path):
    run("cargo", "package", "--locked", "--target-dir", tmp_path, cwd=repository)


@pytest.mark.usefixtures("make")
def test_cargo_install(clone, tmp_path):
    # With what `make` has compiled, which spares a whole build.
    places = ["--root", tmp_path, "--target-dir", clone / "target" / "queue"]
    run("cargo", "install", "--locked", "--path", "queue", *places, cwd=clone)
    assert_the_command_works(tmp_path / "bin" / "timewheel", tmp_path)


def test_a_dependent_can_leave_the_commands_crates_out(repository):
    tree = ["cargo", "tree", "--locked", "--edges=normal"]
    assert "clap" in run(*tree, cwd=repository / "queue")
    assert "clap" not in run(*tree, "--no-default-features", cwd=repository / "queue")


def test_git_dependency(repository, tmp_path):
    shutil.copy(PROGRAMS / "timer.rs", tmp_path)
    # The same versions as the other routes, which are downloaded already.
    shutil.copy(repository / "Cargo.lock", tmp_path)
    for default_features in ["false", "true"]:
        manifest = CONSUMER.format(
            url=repository.as_uri(), default_features=default_features
        )
        (tmp_path / "Cargo.toml").write_text(manifest)
        assert run("cargo", "run", cwd=tmp_path) == "fired\n"
        builds_header = "cbindgen" in run("cargo", "tree", cwd=tmp_path)
        assert builds_header == (default_features == "true")
