"""One client's protocol state: bytes become steps, and what comes of them becomes bytes."""

from netty_gateway.stomp import destinations, heartbeats
from netty_gateway.stomp.frames import VERSIONS, Frame, encode
from netty_gateway.stomp.heartbeats import Heartbeats
from netty_gateway.stomp.parser import Parser
from netty_gateway.stomp.steps import (
    Action,
    DeviceCommand,
    Disconnect,
    Effects,
    Publish,
    SignIn,
    Step,
    Subscribe,
    Subscription,
    Unsubscribe,
)
from netty_gateway.stomp.subscriptions import Subscriptions, apply_ack
from netty_gateway.stomp.transactions import Transactions
from smarthome_core.envelopes import Envelope, decode_content, encode_content
from smarthome_core.errors import Invalid, Malformed, PlatformError, Unauthenticated

# The server's own, which a sender cannot set for the receiver.
NOT_FORWARDED = frozenset(
    {"destination", "content-length", "receipt", "transaction", "message-id", "subscription"}
    | {"ack", "redelivered", "delivery-count"}
)


class Session:
    def __init__(self, wanted_heartbeat_ms: int = heartbeats.MIN_INTERVAL_MS) -> None:
        self.heartbeats = Heartbeats()
        self.has_ended = False
        self._wanted_heartbeat_ms = wanted_heartbeat_ms
        self._parser = Parser()
        self._connect_received = False
        self._subscriptions = Subscriptions()
        self._transactions = Transactions()

    def receive(self, data: bytes) -> list[Step]:
        """Never raises. Whatever follows a DISCONNECT or an error is ignored."""
        steps: list[Step] = []
        if not self.has_ended:
            self._parser.feed(data)
        while not self.has_ended:
            frame = None
            try:
                if (frame := self._parser.next_frame()) is None:
                    break
                action = self._interpret(frame)
            except PlatformError as error:
                action, frame = error, frame or self._parser.unfinished
                self.end()
            receipt = frame.headers.get("receipt") if frame else None
            if action is not None or receipt is not None:
                steps.append(Step(action or Effects(), receipt))
        return steps

    def end(self) -> None:
        """Open transactions are never committed, and queues deliver no more."""
        self.has_ended = True
        self._subscriptions.close_all()

    def connected(self, session_id: str, server: str) -> bytes:
        headers = {"version": self._parser.version, "session": session_id, "server": server}
        if self._parser.version != "1.0":
            headers["heart-beat"] = f"{heartbeats.MIN_INTERVAL_MS},{self._wanted_heartbeat_ms}"
        return self._encode("CONNECTED", headers)

    def receipt(self, receipt: str) -> bytes:
        return self._encode("RECEIPT", {"receipt-id": receipt})

    def message(self, subscription: Subscription, message: Envelope) -> bytes:
        self._subscriptions.record_delivery(subscription, message)
        sender_headers, body = decode_content(message.content)
        headers = {"destination": subscription.destination.path, "message-id": message.id}
        if subscription.id is not None:
            headers["subscription"] = subscription.id
        if subscription.ack != "auto":
            headers["ack"] = message.id  # One value serves clients that mix up the versions.
        if message.deliveries:
            headers["redelivered"] = "true" if message.deliveries > 1 else "false"
            headers["delivery-count"] = str(message.deliveries)
        headers["content-length"] = str(len(body))
        return self._encode("MESSAGE", headers | sender_headers, body)

    def error(self, error: PlatformError, receipt: str | None = None) -> bytes:
        body = f"{error.message}\n".encode()
        headers = {"message": error.message, "code": error.code}
        if receipt is not None:
            headers["receipt-id"] = receipt
        if not self._connect_received:
            headers["version"] = ",".join(VERSIONS)
        headers |= {"content-type": "text/plain;charset=utf-8", "content-length": str(len(body))}
        return self._encode("ERROR", headers, body)

    def _encode(self, command: str, headers: dict[str, str], body: bytes = b"") -> bytes:
        return encode(Frame(command, headers, body), self._parser.version)

    def _interpret(self, frame: Frame) -> Action | None:
        command, is_v10 = frame.command, self._parser.version == "1.0"
        # In telnet, a stray Enter before the NUL is easily typed.
        if command != "SEND" and frame.body.strip(b"\r\n"):
            raise Malformed(f"{command} must not have a body.", code="malformed_frame")
        if command in ("CONNECT", "STOMP"):
            return self._connect(frame)
        if not self._connect_received:
            raise Unauthenticated("Send CONNECT first.", code="not_connected")
        match command:
            case "SEND":
                return self._now_or_at_commit(frame, _effects_of_send(frame))
            case "NACK" if is_v10:
                raise Malformed("NACK needs STOMP 1.1 or later.", code="unknown_command")
            case "ACK" | "NACK":
                return self._now_or_at_commit(frame, self._effects_of_ack(frame))
            case "SUBSCRIBE":
                _required(frame, "destination")
                if not is_v10:
                    _required(frame, "id")
                return Subscribe(self._subscriptions.add(frame.headers))
            case "UNSUBSCRIBE":
                by = "destination" if is_v10 and "id" not in frame.headers else "id"
                return Unsubscribe(self._subscriptions.remove(by, _required(frame, by)))
            case "BEGIN":
                self._transactions.begin(_required(frame, "transaction"))
            case "ABORT":
                self._transactions.end(_required(frame, "transaction"))
            case "COMMIT":
                return _apply_acks(self._transactions.end(_required(frame, "transaction")))
            case "DISCONNECT":
                self.end()
                return Disconnect()
            case _:
                raise Malformed(f"{command} is not supported.", code="unknown_command")
        return None

    def _connect(self, frame: Frame) -> SignIn:
        if self._connect_received:
            raise Malformed("This connection has already sent CONNECT.", code="already_connected")
        accepted = {each.strip() for each in frame.headers.get("accept-version", "1.0").split(",")}
        if not (shared := [each for each in VERSIONS if each in accepted]):
            reason = f"must include one of {', '.join(VERSIONS)}"
            raise Invalid(reason, code="unsupported_version", field="accept-version")
        self._parser.version, self._connect_received = shared[-1], True
        if self._parser.version != "1.0":
            offer = frame.headers.get("heart-beat", "0,0")
            self.heartbeats = Heartbeats.negotiate(offer, self._wanted_heartbeat_ms)
        login, passcode = frame.headers.get("login"), frame.headers.get("passcode")
        if not login or not passcode:
            raise Unauthenticated("Give your email as login, and an API token as passcode.")
        return SignIn(login, passcode)

    def _effects_of_ack(self, frame: Frame) -> Effects:
        usual, other = ("id", "message-id")[:: 1 if self._parser.version == "1.2" else -1]
        message_id = frame.headers.get(usual) or frame.headers.get(other) or _required(frame, usual)
        requeue = frame.command == "NACK" and frame.headers.get("requeue") != "false"
        ack = self._subscriptions.resolve_ack(message_id, requeue=requeue)
        return Effects(acks=[ack], count=len(ack.message_ids)) if ack else Effects()

    def _now_or_at_commit(self, frame: Frame, effects: Effects) -> Effects | None:
        if (transaction := frame.headers.get("transaction")) is None:
            return _apply_acks(effects)
        self._transactions.add(transaction, effects)
        return None


def _effects_of_send(frame: Frame) -> Effects:
    headers, destination = frame.headers, _required(frame, "destination")
    if destination == destinations.COMMANDS:
        reply_to = None
        if "reply-to" in headers:
            reply_to = destinations.own_destination(headers["reply-to"], "reply-to")
        command = DeviceCommand(frame.body, reply_to, headers.get("correlation-id"))
        return Effects(
            commands=[command], count=1, size=len(command.body) + len(command.correlation_id or "")
        )
    content = encode_content(
        {k: v for k, v in headers.items() if k not in NOT_FORWARDED}, frame.body
    )
    publish = Publish(destinations.own_destination(destination), content)
    return Effects(publishes=[publish], count=1, size=len(content))


def _apply_acks(effects: Effects) -> Effects:
    effects.acks = [apply_ack(ack) for ack in effects.acks]
    return effects


def _required(frame: Frame, header: str) -> str:
    if not (value := frame.headers.get(header)):
        raise Invalid(f"{frame.command} needs this header", code="missing_header", field=header)
    return value
