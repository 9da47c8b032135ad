"""The crate, packaged and as a git dependency."""

import shutil

from support import PROGRAMS, run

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
