import pytest

from loadtest.tally import DEVICE, SIGN_UP, Tally


def held(requests):
    tally = Tally(users=500)
    tally.add(SIGN_UP, "/auth/register", 900, None)
    tally.holding, tally.ramp_s, tally.hold_s = True, 30, 10
    for number in range(requests):
        tally.add("GET", "/homes", number % 100 + 1, None)
        tally.add(DEVICE, "report", 1, None)
    tally.holding = False
    return tally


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
    tally = held(1500)
    tally.add(request_type, "any", time_ms, error)
    assert not tally.summary()["passed"]
