"""The demo as a process of its own, for the native cluster and Compose."""

import asyncio
import sys
from pathlib import Path

from smarthome.credentials import DEMO_EMAIL, SecretStore
from smarthome.demo import run_demo
from smarthome.errors import CommandError
from smarthome.host import PublicPorts
from smarthome_core.logs import configure_logging
from smarthome_core.settings import load_settings


def run(ports: PublicPorts, password: str, ready_file: Path) -> None:
    """Play the demo until the process is ended. `ready_file` appears once the home is live."""
    configure_logging(load_settings())
    ready_file.unlink(missing_ok=True)
    asyncio.run(run_demo(ports.url, ports.gateway_url, DEMO_EMAIL, password, ready_file.touch))


if __name__ == "__main__":
    host, port, data_dir, ready_file = sys.argv[1:]
    password = SecretStore.of(Path(data_dir)).ensure("demo_password")
    try:
        run(PublicPorts(host, int(port)), password, Path(ready_file))
    except CommandError as error:
        sys.exit(str(error))
