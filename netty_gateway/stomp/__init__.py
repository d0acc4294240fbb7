"""The STOMP server.

`frames`, `parser`, `destinations`, `heartbeats`, `steps` and `session` are the protocol, and do no
I/O. A `Connection` joins a session to a socket and to the bus.
"""
