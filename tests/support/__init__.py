"""Drives the product from outside, as its users do. Imports none of its code."""

import pytest

pytest.register_assert_rewrite("support.browsers", "support.people", "support.stomp_wire")
