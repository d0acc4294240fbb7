"""The commands in the maker's guide, run as they are printed."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support.deployments import embedded, environment

GUIDE = Path(__file__).parents[2] / "docs" / "maker" / "guide.md"
PATH = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))


@pytest.mark.slow
@pytest.mark.skipif(
    not all(shutil.which(each, path=PATH) for each in ("curl", "jq")), reason="needs curl and jq"
)
def test_the_guide_leads_from_an_empty_server_to_a_claimed_and_updated_unit(tmp_path):
    script = "".join(re.findall(r"^```sh\n(.*?)^```", GUIDE.read_text("utf-8"), re.S | re.M))
    with embedded() as server, (tmp_path / "output").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=tmp_path,
            env=environment(URL=server.url, PATH=PATH),
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            shell.wait(100)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    printed = (tmp_path / "output").read_text()
    assert shell.returncode == 0, printed
    _, _, last = printed.partition('"1.1.0"\n')
    unit = json.loads(last)
    assert (unit["claimed"], unit["firmware_version"]) == (True, "1.1.0")
    assert unit["serial"] in (tmp_path / "labels.html").read_text()
