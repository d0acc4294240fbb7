"""A clone made with Git for Windows' default, core.autocrlf=true, has the bytes that Linux needs.

The clones come from a scratch repository of the working tree, so uncommitted changes count.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
READ_ON_LINUX = ("ops/", ".ci/", "Makefile", "compose.yaml", ".dockerignore", "requirements")
# Files of kinds that later commits may add.
NEW_FILES = {
    "tests/data/samples/new.sql": b"INSERT INTO parts VALUES('time,on\r\n');\n",
    "tests/data/new.csv": b"name,type\r\nLamp,light\r\n",
    "ops/saved-on-windows.sh": b"set -eu\r\n",
}

pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")


def git(*arguments, cwd):
    """Run git as on Windows, without this user's configuration or a calling hook's repository."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    settings = ["core.autocrlf=true", "user.name=Test", "user.email=test@example.com"]
    options = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", *options, *arguments], cwd=cwd, env=env, check=True)


def windows_clone(files, folder):
    """Commit `files`, clone them, and return the content of the clone's files by name."""
    origin, clone = folder / "origin", folder / "clone"
    for name, content in files.items():
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        (origin / name).write_bytes(content)
    git("init", "--quiet", cwd=origin)
    git("add", "--force", ".", cwd=origin)
    git("commit", "--quiet", "--message", "Working tree", cwd=origin)
    git("clone", "--quiet", origin, clone, cwd=folder)
    return {name: (clone / name).read_bytes() for name in files}


@pytest.fixture(scope="module")
def working_tree():
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, encoding="utf-8").split("\0")
    return {name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()}


@pytest.fixture(scope="module")
def clone(working_tree, tmp_path_factory):
    return windows_clone(working_tree | NEW_FILES, tmp_path_factory.mktemp("windows"))


def test_no_file_gains_a_carriage_return(working_tree, clone):
    assert [n for n, was in working_tree.items() if clone[n].count(b"\r") > was.count(b"\r")] == []


def test_what_linux_programs_read_has_no_carriage_return(clone):
    names = [name for name in clone if name.startswith(READ_ON_LINUX)]
    assert {"ops/healthy.sh", "ops/rabbitmq-env.conf", "ops/saved-on-windows.sh"} <= set(names)
    assert [name for name in names if b"\r" in clone[name]] == []


def test_samples_and_images_keep_their_bytes(working_tree, clone):
    committed = working_tree | NEW_FILES
    names = [
        n for n in clone if n.startswith("tests/data/samples/") or n.endswith((".png", ".csv"))
    ]
    assert "tests/data/samples/0001.sql" in names
    assert [name for name in names if clone[name] != committed[name]] == []


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_health_check_runs_only_thanks_to_the_attributes(working_tree, clone, tmp_path):
    def runs(files):
        (tmp_path / "healthy.sh").write_bytes(files["ops/healthy.sh"])
        return subprocess.call(["bash", "healthy.sh"], cwd=tmp_path) == 0

    assert runs(clone)
    assert not runs(windows_clone({"ops/healthy.sh": working_tree["ops/healthy.sh"]}, tmp_path))
