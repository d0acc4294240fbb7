"""A furnished home with running simulators, for a first look at the platform."""

from smarthome.demo.runner import run_demo

__all__ = ["run_demo"]
