"""The session: bytes in, steps out."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.stomp_wire import frame

from netty_gateway.stomp import subscriptions, transactions
from netty_gateway.stomp.heartbeats import Heartbeats
from netty_gateway.stomp.session import Session
from netty_gateway.stomp.steps import Effects, SignIn
from smarthome_core.envelopes import Envelope, encode_content
from smarthome_core.errors import PlatformError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def connect_frame(version="1.2", **headers):
    return frame("CONNECT", accept_version=version, login="a@b", passcode="token", **headers)


def connected(version="1.2"):
    session = Session()
    assert [step.action for step in session.receive(connect_frame(version))] == [
        SignIn("a@b", "token")
    ]
    return session


def subscribed(ack, count, version="1.2"):
    session = connected(version)
    [step] = session.receive(frame("SUBSCRIBE", id="s", destination="/queue/q", ack=ack))
    for number in range(count):
        session.message(
            step.action.subscription, Envelope(f"q-{number}", encode_content({}, b""), 1)
        )
    return session


def acknowledged(steps):
    acks = [ack for step in steps for ack in step.action.acks]
    return [(each, ack.requeue) for ack in acks for each in ack.message_ids]


@pytest.mark.parametrize(("offer", "chosen"), [("1.0,1.1", "1.1"), ("1.2, 9,1.0", "1.2")])
def test_the_highest_shared_version_is_chosen(offer, chosen):
    assert f"\nversion:{chosen}\n".encode() in connected(offer).connected("id", "name")


def test_without_a_shared_version_the_error_lists_ours():
    session = Session()
    [step] = session.receive(connect_frame("2.0"))
    assert b"\nversion:1.0,1.1,1.2\n" in session.error(step.action)


@pytest.mark.parametrize(
    ("offer", "outgoing_s", "incoming_s"),
    [("0,0", math.inf, math.inf), ("10,0", math.inf, 60), ("90000,10", 0.5, 90)],
)
def test_heartbeats_take_the_longer_interval(offer, outgoing_s, incoming_s):
    session = Session(60_000)
    session.receive(connect_frame(heart_beat=offer))
    assert session.heartbeats == Heartbeats(outgoing_s, incoming_s)


def many(count, command, header, **headers):
    return b"".join(frame(command, **{header: n}, **headers) for n in range(count))


BEGIN = frame("BEGIN", transaction="t")
IN_T = {"destination": "/queue/q", "transaction": "t"}
REFUSED = {
    "already_connected": connect_frame(),
    "missing_header": frame("SUBSCRIBE", destination="/queue/q"),
    "invalid_destination": frame("SUBSCRIBE", id=1, destination="/topic/news.*"),
    "reserved_destination": frame("SUBSCRIBE", id=1, destination="/queue/smarthome.commands"),
    "invalid_input": frame("SUBSCRIBE", id=1, destination="/queue/q", ack="never"),
    "malformed_frame": frame("BEGIN", "a body", transaction="t"),
    "duplicate_subscription": 2 * frame("SUBSCRIBE", id=1, destination="/queue/q"),
    "unknown_subscription": frame("UNSUBSCRIBE", id=1),
    "unknown_message": frame("ACK", id="never-given"),
    "duplicate_transaction": 2 * BEGIN,
    "unknown_transaction": BEGIN + frame("ABORT", transaction="t") + frame("SEND", **IN_T),
    "too_many_transactions": many(transactions.MAX_OPEN + 1, "BEGIN", "transaction"),
    "transaction_too_large": BEGIN + 4 * frame("SEND", b"x" * 2**20, **IN_T),
    "too_many_subscriptions": many(
        subscriptions.MAX_SUBSCRIPTIONS + 1, "SUBSCRIBE", "id", destination="/topic/t"
    ),
}


@pytest.mark.parametrize("code", REFUSED)
def test_a_refusal_is_the_last_step(code):
    session = connected()
    *before, last = session.receive(REFUSED[code] + frame("DISCONNECT"))
    assert last.action.code == code
    assert not any(isinstance(step.action, PlatformError) for step in before)
    assert session.receive(frame("DISCONNECT")) == []


def test_nothing_goes_before_connect():
    [step] = Session().receive(frame("SEND", destination="/queue/q", receipt="r"))
    assert (step.action.code, step.receipt) == ("not_connected", "r")


@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2"])
@pytest.mark.parametrize("header", ["id", "message_id"])
def test_an_ack_may_use_either_versions_header(version, header):
    steps = subscribed("client", 3, version).receive(frame("ACK", **{header: "q-1"}))
    assert acknowledged(steps) == [("q-0", False), ("q-1", False)]


@seeded
@given(
    st.sampled_from(["client", "client-individual"]),
    st.lists(st.tuples(st.sampled_from(["ACK", "NACK"]), st.integers(0, 5))),
    st.sampled_from([None, "COMMIT", "ABORT"]),
)
def test_each_message_is_acknowledged_once_by_the_first_frame_that_covers_it(ack, answers, ending):
    expected = {}
    for command, number in answers:
        for covered in range(0 if ack == "client" else number, number + 1):
            expected.setdefault(f"q-{covered}", command == "NACK")
    within = {"transaction": "t"} if ending else {}
    stream = b"".join(frame(command, id=f"q-{n}", **within) for command, n in answers)
    if ending:
        stream = BEGIN + stream + frame(ending, **within)
    steps = subscribed(ack, 6).receive(stream)
    assert acknowledged(steps) == ([] if ending == "ABORT" else list(expected.items()))


FRAMES = [
    frame("SEND", "é", destination="/topic/t", note="a\\cb", receipt="sent"),
    frame("SEND", "{}", destination="/queue/smarthome.commands", reply_to="/queue/r"),
    frame("SEND", b"\0", content_length=1, **IN_T),
    frame("SUBSCRIBE", id=1, destination="/queue/q", receipt="subscribed"),
    frame("UNSUBSCRIBE", id=1),
    BEGIN,
    frame("COMMIT", transaction="t", receipt="committed"),
    frame("DISCONNECT", receipt="left"),
    b"\r\n",
    b"SEND\nreceipt:bad\ncontent-length:0\n\nx",
]


@seeded
@given(
    st.sampled_from(["1.0", "1.1", "1.2"]), st.lists(st.sampled_from(FRAMES)), st.integers(1, 50)
)
def test_any_split_gives_the_same_steps(version, frames, size):
    stream, session = connect_frame(version) + b"".join(frames), Session()
    pieces = [stream[start : start + size] for start in range(0, len(stream), size)]
    steps = [step for piece in pieces for step in session.receive(piece)]
    assert repr(steps) == repr(Session().receive(stream))


def test_a_frame_that_does_nothing_yet_still_gets_its_receipt():
    steps = connected().receive(frame("BEGIN", transaction="t", receipt="r"))
    assert [tuple(step) for step in steps] == [(Effects(), "r")]
