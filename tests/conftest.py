"""Fixtures for black-box tests. Each test that uses `deployment` runs on every kind of it."""

import sys

import hypothesis
import pytest
import structlog
from hypothesis.internal.conjecture import providers
from structlog.dev import plain_traceback
from support import deployments
from support.people import World

KINDS = ("embedded", "cluster") if sys.platform == "linux" else ("embedded",)
# Tests receive webhooks on a loopback server of their own.
VARIABLES = {"SMARTHOME_OUTBOUND_ALLOWED_NETWORKS": "127.0.0.1/32"}


def pytest_addoption(parser):
    parser.addoption("--url", help="Run the black-box suite against this running deployment.")
    parser.addoption("--deployment", choices=KINDS, help="Start only this kind of deployment.")


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(*kinds): needs one of these kinds of deployment")
    # For services that run inside a test. structlog's default renders a traceback with every
    # local variable, which can outlast a call's deadline.
    structlog.configure(
        processors=[structlog.dev.ConsoleRenderer(exception_formatter=plain_traceback)],
        wrapper_class=structlog.stdlib.BoundLogger,
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    hypothesis.settings.load_profile("ci")  # One seed, and nothing fails for being slow.
    # Hypothesis also draws from the constants of whichever of our modules are imported, so its
    # examples would depend on the tests that ran before. It has no setting for this.
    pytest.MonkeyPatch().setattr(providers, "is_local_module_file", lambda _path: False)


def pytest_generate_tests(metafunc):
    if "deployment" in metafunc.fixturenames:
        options = metafunc.config.option
        kinds = (
            ["external"] if options.url else [options.deployment] if options.deployment else KINDS
        )
        # A group stays on one pytest worker, so that it starts its deployment once. Browser
        # tests are the slowest, so they come in small groups that the workers share.
        suffix = f"-{metafunc.module.__name__}" if "browse" in metafunc.fixturenames else ""
        grouped = [pytest.param(k, marks=pytest.mark.xdist_group(k + suffix)) for k in kinds]
        metafunc.parametrize("deployment", grouped, indirect=True, scope="session")


@pytest.hookimpl(tryfirst=True)  # Before `-m` reads the marks.
def pytest_collection_modifyitems(config, items):
    def kind_of(item):
        return getattr(item, "callspec", None) and item.callspec.params.get("deployment")

    def applies(item):
        if not (kind := kind_of(item)):
            return not config.option.url
        return all(kind in marker.args for marker in item.iter_markers("only_on"))

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)
    # To keep `make test` short, what it runs on a cluster is run embedded among the slow tests.
    on_cluster = {item.function for item in items if kind_of(item) == "cluster"}
    for item in items:
        if kind_of(item) == "embedded" and item.function in on_cluster:
            item.add_marker(pytest.mark.slow)
        elif not kind_of(item) and item.get_closest_marker("slow"):
            # Most of these start a cluster of their own, and two at once would starve each other.
            item.add_marker(pytest.mark.xdist_group("cluster"))


@pytest.fixture(scope="session")
def deployment(request):
    """Shared by many tests, which keep apart by each having accounts of their own."""
    if request.param == "external":
        yield deployments.external(request.config.option.url)
    else:
        with getattr(deployments, request.param)(variables=VARIABLES) as started:
            yield started


@pytest.fixture
async def world(deployment):
    world = World(deployment)
    async with world.cleanup:
        yield world


@pytest.fixture
async def own_server():
    """A world for a test that changes what holds for a whole server."""
    with deployments.embedded() as deployment:
        world = World(deployment)
        async with world.cleanup:
            yield world


@pytest.fixture
async def me(world):
    return await world.register()


@pytest.fixture
async def neighbour(world):
    return await world.register("Neighbour")


@pytest.fixture
async def operator(world):
    if world.deployment.operator is None:
        pytest.skip(
            "Set SMARTHOME_ADMIN_EMAIL and SMARTHOME_ADMIN_PASSWORD to test as the operator."
        )
    return await world.log_in(*world.deployment.operator)


@pytest.fixture
async def home(me):
    return await me.add_home()


@pytest.fixture
async def lamp(me, home):
    return await me.add_device(home, "light", "Lamp")


@pytest.fixture
async def sensor(me, home):
    return await me.add_device(home, "climate_sensor", "Sensor")


@pytest.fixture
def own_cluster():
    with deployments.cluster() as started:
        yield started


@pytest.fixture
def shared_data():
    if not deployments.SHARED_DATA.is_dir():
        pytest.skip("The recorded data of real devices is not beside this checkout.")
    return deployments.SHARED_DATA
