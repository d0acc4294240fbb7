"""One client's conversation: bytes become steps, and what comes of them becomes bytes."""

from netty_gateway.stomp import destinations, heartbeats
from netty_gateway.stomp.frames import VERSIONS, Frame, encode
from netty_gateway.stomp.heartbeats import Heartbeats
from netty_gateway.stomp.parser import Parser
from netty_gateway.stomp.steps import (
    Action,
    Effects,
    Leave,
    Order,
    Post,
    SignIn,
    Step,
    Subscribe,
    Subscription,
    Unsubscribe,
)
from netty_gateway.stomp.subscriptions import Subscriptions, carry_out
from netty_gateway.stomp.transactions import Transactions
from smarthome_core.errors import Invalid, Malformed, PlatformError, Unauthenticated
from smarthome_core.letters import Letter, seal, unseal

# The server's own, which a sender cannot set for the receiver.
NOT_FORWARDED = frozenset(
    {"destination", "content-length", "receipt", "transaction", "message-id", "subscription"}
    | {"ack", "redelivered", "delivery-count"}
)


class Session:
    def __init__(self, wanted_heartbeat_ms: int = heartbeats.SHORTEST_MS) -> None:
        self.heartbeats = Heartbeats()
        self.has_ended = False
        self._wanted_heartbeat_ms = wanted_heartbeat_ms
        self._parser = Parser()
        self._greeted = False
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
            headers["heart-beat"] = f"{heartbeats.SHORTEST_MS},{self._wanted_heartbeat_ms}"
        return self._encode("CONNECTED", headers)

    def receipt(self, receipt: str) -> bytes:
        return self._encode("RECEIPT", {"receipt-id": receipt})

    def message(self, subscription: Subscription, letter: Letter) -> bytes:
        self._subscriptions.note_delivery(subscription, letter)
        senders_headers, body = unseal(letter.content)
        headers = {"destination": subscription.destination.path, "message-id": letter.id}
        if subscription.id is not None:
            headers["subscription"] = subscription.id
        if subscription.ack != "auto":
            headers["ack"] = letter.id  # One value serves clients that mix up the versions.
        if letter.deliveries:
            headers["redelivered"] = "true" if letter.deliveries > 1 else "false"
            headers["delivery-count"] = str(letter.deliveries)
        headers["content-length"] = str(len(body))
        return self._encode("MESSAGE", headers | senders_headers, body)

    def error(self, error: PlatformError, receipt: str | None = None) -> bytes:
        body = f"{error.message}\n".encode()
        headers = {"message": error.message, "code": error.code}
        if receipt is not None:
            headers["receipt-id"] = receipt
        if not self._greeted:
            headers["version"] = ",".join(VERSIONS)
        headers |= {"content-type": "text/plain;charset=utf-8", "content-length": str(len(body))}
        return self._encode("ERROR", headers, body)

    def _encode(self, command: str, headers: dict[str, str], body: bytes = b"") -> bytes:
        return encode(Frame(command, headers, body), self._parser.version)

    def _interpret(self, frame: Frame) -> Action | None:
        command, is_old = frame.command, self._parser.version == "1.0"
        # In telnet, a stray Enter before the NUL is easily typed.
        if command != "SEND" and frame.body.strip(b"\r\n"):
            raise Malformed(f"{command} must not have a body.", code="malformed_frame")
        if command in ("CONNECT", "STOMP"):
            return self._greet(frame)
        if not self._greeted:
            raise Unauthenticated("Send CONNECT first.", code="not_connected")
        match command:
            case "SEND":
                return self._now_or_at_commit(frame, _sent(frame))
            case "NACK" if is_old:
                raise Malformed("NACK needs STOMP 1.1 or later.", code="unknown_command")
            case "ACK" | "NACK":
                return self._now_or_at_commit(frame, self._judged(frame))
            case "SUBSCRIBE":
                _required(frame, "destination")
                if not is_old:
                    _required(frame, "id")
                return Subscribe(self._subscriptions.add(frame.headers))
            case "UNSUBSCRIBE":
                by = "destination" if is_old and "id" not in frame.headers else "id"
                return Unsubscribe(self._subscriptions.remove(by, _required(frame, by)))
            case "BEGIN":
                self._transactions.begin(_required(frame, "transaction"))
            case "ABORT":
                self._transactions.end(_required(frame, "transaction"))
            case "COMMIT":
                return _final(self._transactions.end(_required(frame, "transaction")))
            case "DISCONNECT":
                self.end()
                return Leave()
        return None

    def _greet(self, frame: Frame) -> SignIn:
        if self._greeted:
            raise Malformed("This connection has already sent CONNECT.", code="already_connected")
        accepted = {each.strip() for each in frame.headers.get("accept-version", "1.0").split(",")}
        if not (shared := [each for each in VERSIONS if each in accepted]):
            reason = f"must include one of {', '.join(VERSIONS)}"
            raise Invalid(reason, code="unsupported_version", field="accept-version")
        self._parser.version, self._greeted = shared[-1], True
        if self._parser.version != "1.0":
            offer = frame.headers.get("heart-beat", "0,0")
            self.heartbeats = Heartbeats.agree(offer, self._wanted_heartbeat_ms)
        login, passcode = frame.headers.get("login"), frame.headers.get("passcode")
        if not login or not passcode:
            raise Unauthenticated("Give your email as login, and an API token as passcode.")
        return SignIn(login, passcode)

    def _judged(self, frame: Frame) -> Effects:
        usual, other = ("id", "message-id")[:: 1 if self._parser.version == "1.2" else -1]
        message_id = frame.headers.get(usual) or frame.headers.get(other) or _required(frame, usual)
        requeue = frame.command == "NACK" and frame.headers.get("requeue") != "false"
        verdict = self._subscriptions.judge(message_id, requeue=requeue)
        return Effects(verdicts=[verdict], count=len(verdict.message_ids)) if verdict else Effects()

    def _now_or_at_commit(self, frame: Frame, effects: Effects) -> Effects | None:
        if (transaction := frame.headers.get("transaction")) is None:
            return _final(effects)
        self._transactions.add(transaction, effects)
        return None


def _sent(frame: Frame) -> Effects:
    headers, destination = frame.headers, _required(frame, "destination")
    if destination == destinations.COMMANDS:
        reply_to = None
        if "reply-to" in headers:
            reply_to = destinations.own_destination(headers["reply-to"], "reply-to")
        order = Order(frame.body, reply_to, headers.get("correlation-id"))
        return Effects(
            orders=[order], count=1, size=len(order.body) + len(order.correlation_id or "")
        )
    content = seal({k: v for k, v in headers.items() if k not in NOT_FORWARDED}, frame.body)
    post = Post(destinations.own_destination(destination), content)
    return Effects(posts=[post], count=1, size=len(content))


def _final(effects: Effects) -> Effects:
    effects.verdicts = [carry_out(verdict) for verdict in effects.verdicts]
    return effects


def _required(frame: Frame, header: str) -> str:
    if not (value := frame.headers.get(header)):
        raise Invalid(f"{frame.command} needs this header", code="missing_header", field=header)
    return value
