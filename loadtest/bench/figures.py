"""What a measure returns, and how several runs become one result."""

import operator
import statistics
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from loadtest.bench.testbed import Testbed

_COMPARE = {">=": operator.ge, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    target: tuple[Literal[">=", "<=", "<"], float] | None = None
    cpu_us: Mapping[str, float] = field(default_factory=dict)
    """Microseconds of CPU per operation, by process."""
    runs: Sequence[float] = ()

    @property
    def met(self) -> bool | None:
        """Judged on the median, except that what must never happen is judged on the worst run."""
        if self.target is None:
            return None
        judged = max(self.runs or [self.value]) if self.target == ("<=", 0) else self.value
        return bool(_COMPARE[self.target[0]](judged, self.target[1]))


Run = Callable[["Testbed"], Awaitable[list[Figure]]]
Draw = Callable[[Mapping[str, float]], str]
"""Makes a Mermaid chart of the figures, given by name."""


@dataclass(frozen=True)
class Measure:
    run: Run
    variables: Mapping[str, str]
    draw: Draw | None


MEASURES: dict[str, Measure] = {}


def measure(
    name: str, variables: Mapping[str, str] | None = None, draw: Draw | None = None
) -> Callable[[Run], Run]:
    """Declare one run of a measure. Its runs share a `Testbed`, whose cluster gets `variables`."""

    def register(run: Run) -> Run:
        MEASURES[name] = Measure(run, variables or {}, draw)
        return run

    return register


def median_of(runs: Sequence[Figure]) -> Figure:
    values = [each.value for each in runs]
    cpu_us = {
        process: statistics.median(each.cpu_us.get(process, 0) for each in runs)
        for process in runs[0].cpu_us
    }
    return replace(runs[0], value=statistics.median(values), cpu_us=cpu_us, runs=values)


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]
