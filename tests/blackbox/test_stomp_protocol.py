"""Signing in, the two transports, and faults that end one connection."""

import asyncio
import time

import pytest
from support.stomp_wire import frame, open_tcp, open_websocket, sign_in

over_both = pytest.mark.parametrize("over", [open_tcp, open_websocket])


async def test_a_session_typed_as_in_telnet(me, world):
    conn = await open_tcp(world)

    async def type_in(*lines):
        for line in lines:
            for key in f"{line}\r\n":
                await conn.write(key.encode())

    await type_in("CONNECT", f"login:{me.email}", f"passcode:{me.token}", "", "\0")
    assert (await conn.expect("CONNECTED"))["version"] == "1.0"
    await type_in("SUBSCRIBE", "destination: /queue/notes", "ack:client", "", "\0", "")
    await type_in("SEND", "destination:/queue/notes", "", "hello\0")
    message = await conn.message()
    assert (message["destination"], message.body) == ("/queue/notes", b"hello")
    await type_in("ACK", f"message-id:{message['message-id']}", "", "\0")
    await type_in("UNSUBSCRIBE", "destination:/queue/notes", "", "\0")
    await type_in("DISCONNECT", "receipt:bye", "", "\0")
    assert (await conn.expect("RECEIPT"))["receipt-id"] == "bye"
    assert await conn.read() is None
    assert [each["messages"] for each in await me.items("/queues")] == [0]


async def test_signing_in_needs_the_accounts_email_and_one_of_its_tokens(me, neighbour, world):
    for login, passcode in ((me.email, "wrong"), (me.email, neighbour.token), ("", me.token)):
        conn = await open_tcp(world)
        connect = frame("CONNECT", login=login, passcode=passcode)
        await conn.write(connect + frame("SEND", destination="/queue/never"))
        error = await conn.error()
        assert error["code"] == "unauthenticated"
        assert passcode not in error["message"]
    assert await me.items("/queues") == await neighbour.items("/queues") == []


@over_both
@pytest.mark.parametrize("destination", ["/queue/files", "/topic/files"])
async def test_a_mebibyte_of_any_bytes_arrives_with_its_headers(me, over, destination):
    conn = await (await sign_in(me, over=over)).subscribe(destination)
    body, note = bytes(range(256)) * 4096, r" grüße\c\n\\ "
    await conn.send(destination, body, content_length=len(body), note=note, message_id="forged")
    message = await conn.message()
    assert (message.body, message["note"]) == (body, note)
    assert message["message-id"] != "forged"
    assert "receipt" not in message.headers


async def test_a_websocket_is_a_stream_inward_and_a_frame_a_message_outward(me, world):
    conn = await open_websocket(world, subprotocols=["v10.stomp", "v12.stomp"])
    assert conn.socket.subprotocol == "v12.stomp"
    stream = frame("CONNECT", accept_version="1.1", login=me.email, passcode=me.token)
    stream += frame("SUBSCRIBE", id=1, destination="/topic/t")
    stream += frame("SEND", "é", destination="/topic/t")
    await conn.write(stream[:20].decode())
    await conn.write(stream[20:] + frame("SEND", b"\xff", destination="/topic/t"))
    assert (await conn.expect("CONNECTED"))["version"] == "1.1"
    await conn.messages(2)
    assert [type(each) for each in conn.websocket_messages] == [str, str, bytes]


@over_both
async def test_a_bad_frame_ends_its_own_connection_after_the_good_ones(me, over):
    bystander = await (await sign_in(me)).subscribe("/queue/kept")
    too_large = frame("SEND", b"x" * (2**20 + 300_000), destination="/queue/kept")
    for bad, code in ((b"HELLO\n\n\0", "unknown_command"), (too_large, "frame_too_large")):
        conn = await sign_in(me, over=over)
        await conn.write(frame("SEND", code, destination="/queue/kept", receipt="good") + bad)
        assert (await conn.error())["code"] == code
        assert [each["receipt-id"] for each in conn.buffered] == ["good"]
        assert await bystander.bodies(1) == [code]


async def test_heartbeats_go_out_and_a_silent_client_is_dropped(me):
    since = time.monotonic()
    conn = await sign_in(me, heart_beat="500,500")
    assert conn.connected["heart-beat"] == "500,500"
    assert (await conn.error())["code"] == "heartbeat_missed"
    assert time.monotonic() - since > 1
    assert conn.heartbeats >= 2


async def test_a_subscriber_that_stops_reading_is_told_so_and_slows_nobody(me):
    asleep = await (await sign_in(me)).subscribe("/topic/big")
    # Each message reaches it many times over, which soon fills the buffers on the way.
    for number in range(19):
        await asleep.subscribe("/topic/big", id=number)
    awake, body = await (await sign_in(me)).subscribe("/topic/big"), b"x" * 200_000
    for _ in range(12):
        await awake.send("/topic/big", body)
        assert (await awake.message()).body == body
    assert (await asleep.error())["code"] == "too_slow"


async def test_a_queue_waits_for_a_subscriber_that_reads_late(me):
    late, sender = await (await sign_in(me)).subscribe("/queue/big"), await sign_in(me)
    bodies = [f"{number}" * 500_000 for number in range(10)]
    await sender.send("/queue/big", *bodies)
    assert await late.bodies(10) == bodies


async def test_revoking_a_token_ends_its_connections_within_two_seconds(me):
    program = await me.with_scope("control")
    idle = await sign_in(program)
    busy = await (await sign_in(program)).subscribe("/queue/jobs", "client")
    other = await sign_in(me)
    await other.send("/queue/jobs", "held")
    await busy.message()

    await me.delete(f"/tokens/{program.token_id}")
    async with asyncio.timeout(2):
        assert {(await each.error())["code"] for each in (idle, busy)} == {"unauthenticated"}
    assert await (await other.subscribe("/queue/jobs")).bodies(1) == ["held"]
