"""Whatever worked against a recorded release still works against this checkout."""

import pytest
from api_compatibility import api_breaks
from cli_compatibility import command_breaks, input_breaks
from record_release import RELEASES, current_interfaces, load, record


def message_breaks(old, new):
    return [
        f"{kind}: {name} is gone" for kind in old for name in old[kind] if name not in new[kind]
    ]


CHECKS = {
    "openapi": api_breaks,
    "commands": command_breaks,
    "settings": input_breaks,
    "messages": message_breaks,
}
RECORDED = sorted({file.parent.name for file in RELEASES.glob("*/*.json")})


@pytest.fixture(scope="module")
def current():
    return current_interfaces()


def test_the_first_release_is_still_recorded():
    assert "3c41c5e" in RECORDED


@pytest.mark.parametrize("interface", CHECKS)
@pytest.mark.parametrize("release", RECORDED)
def test_nothing_of_a_release_is_broken(release, interface, current):
    breaks = CHECKS[interface](load(RELEASES / release)[interface], current[interface])
    assert not breaks, "\n".join([f"This breaks users of release {release}:", *breaks])


@pytest.mark.parametrize(("kind", "name"), [("operations", "TakeCensus"), ("notices", "RunJob")])
def test_a_renamed_message_is_caught(kind, name, current):
    names = [f"{each}V2" if each == name else each for each in current["messages"][kind]]
    released = load(RELEASES / "3c41c5e")["messages"]
    breaks = message_breaks(released, current["messages"] | {kind: names})
    assert breaks == [f"{kind}: {name} is gone"]


def test_a_release_is_recorded_whole_and_only_once(tmp_path, current):
    record(tmp_path / "next")
    assert load(tmp_path / "next") == current
    assert current.keys() == CHECKS.keys()
    with pytest.raises(FileExistsError):
        record(tmp_path / "next")
