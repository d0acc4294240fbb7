"""A subscription begins at one point in the broker's order, however far its gateway lags."""

import asyncio

from support.waiting import eventually

from netty_gateway.stomp.feeds import TopicFeed
from netty_gateway.stomp.topics import Topics


class Gateway:
    """Its share of the fanout waits until `read`."""

    def __init__(self, fanout):
        self.unread = []
        self._fanout = fanout
        fanout.append(self)
        self.topics = Topics(self)

    def on(self, _kind, listener):
        self._listener = listener

    def notify(self, _route, notice):
        for gateway in self._fanout:
            gateway.unread.append(notice)

    def read(self):
        while self.unread:
            self._listener(self.unread.pop(0))

    async def send(self, content):
        sending = asyncio.create_task(self.topics.publish("ann", [("news", content)]))
        await asyncio.sleep(0)
        self.read()
        await sending


async def test_a_lagging_gateway_delivers_only_what_was_sent_after_the_subscribe():
    fanout, received = [], []
    quick, lagging = Gateway(fanout), Gateway(fanout)
    feed = TopicFeed(
        lagging.topics, "ann", "news", lambda message: received.append(message.content)
    )

    await quick.send(b"before")
    opening = asyncio.create_task(feed.open())
    await asyncio.sleep(0)
    await quick.send(b"while it opens")
    lagging.read()
    await opening
    assert received == []  # The RECEIPT goes first.

    running = asyncio.create_task(feed.run())
    await quick.send(b"after")
    lagging.read()
    await eventually(lambda: b"after" in received)
    assert received == [b"while it opens", b"after"]

    running.cancel()
    await feed.close()
    await quick.send(b"too late")
    lagging.read()
    assert received == [b"while it opens", b"after"]
