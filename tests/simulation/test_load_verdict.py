import pytest

from loadtest.stats import DEVICE, SIGN_UP, LoadStats


def held(requests):
    stats = LoadStats(users=500)
    stats.add(SIGN_UP, "/auth/register", 900, None)
    stats.holding, stats.ramp_s, stats.hold_s = True, 30, 10
    for number in range(requests):
        stats.add("GET", "/homes", number % 100 + 1, None)
        stats.add(DEVICE, "report", 1, None)
    stats.holding = False
    return stats


def test_the_hold_counts_neither_sign_ups_nor_reports():
    summary = held(1500).summary()
    assert summary["passed"]
    assert summary["hold"] == {
        "requests": 1500,
        "per_s": 150,
        "mean_ms": 50.5,
        "p95_ms": 95,
        "p99_ms": 99,
        "max_ms": 100,
        "failures": 0,
    }


@pytest.mark.parametrize("requests", [0, 1499])
def test_too_few_requests_fail(requests):
    assert "Too few" in held(requests).summary()["problems"][0]


@pytest.mark.parametrize("request_type", ["GET", SIGN_UP, DEVICE])
@pytest.mark.parametrize(("time_ms", "error"), [(5000, None), (1, "HTTP 503")])
def test_one_bad_response_at_any_time_fails(request_type, time_ms, error):
    stats = held(1500)
    stats.add(request_type, "any", time_ms, error)
    assert not stats.summary()["passed"]
