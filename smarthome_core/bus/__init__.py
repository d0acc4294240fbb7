"""The bus: RPC, work queues and fanout, over RabbitMQ or inside one process.

Brokers carry; the database keeps. Any message may be lost or delivered twice, so whoever waits
for an answer sends again, and every handler is safe to run twice.
"""
