"""A sample home with running simulators, for a first look at the platform."""

from smarthome.demo.runner import LockedOut, run_demo

__all__ = ["LockedOut", "run_demo"]
