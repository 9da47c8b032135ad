"""What the install routes share."""

import os
import shutil
from pathlib import Path

import pytest
from support import ROOT, run


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The working tree, committed to a scratch repository."""
    copy = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run("git", "init", "--initial-branch=main", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", *author, "commit", "--no-gpg-sign", "-m", "Snapshot", cwd=copy)
    return copy


@pytest.fixture(scope="session")
def no_rust(tmp_path_factory):
    """A PATH with every program of the real one but Rust's."""
    links = tmp_path_factory.mktemp("no_rust")
    for folder in os.get_exec_path():
        for program in Path(folder).absolute().glob("*"):
            link = links / program.name
            if not link.name.startswith(("cargo", "rust")) and not link.is_symlink():
                link.symlink_to(program)
    return links


@pytest.fixture(scope="session")
def clone(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", repository, folder)
    return folder


@pytest.fixture(scope="session")
def make(clone, no_rust):
    """Runs make with no Rust, as sudo would, in a fresh clone where `make` has run."""
    run("make", "-j2", cwd=clone)
    return lambda *words: run("make", *words, cwd=clone, PATH=no_rust)
