"""An ESP32 for the example to run on, under CPython or MicroPython: `esp32_board.py FOLDER`.

A partition is a file in the folder, and an image is the text of a main.py. A reset ends the
process with the code 3.
"""

# MicroPython has no pathlib.
# ruff: noqa: PTH123
import json
import os
import sys

BLOCK = 4096


class Pin:
    OUT = 1

    def __init__(self, number, mode=None, value=0):
        self.level = value

    def value(self, level=None):
        if level is not None:
            self.level = int(level)
            print("relay", self.level)
        return self.level


class DHT22:
    def __init__(self, pin):
        self.count = 0

    def measure(self):
        self.count += 1

    def temperature(self):
        return 21.5

    def humidity(self):
        return self.count


class WLAN:
    def __init__(self, interface):
        pass

    def active(self, on):
        pass

    def isconnected(self):
        return True


class Timer:
    ONE_SHOT = 0
    callback = None

    def __init__(self, number):
        pass

    def init(self, mode, period, callback):
        Timer.callback = callback

    def deinit(self):
        Timer.callback = None


class Partition:
    RUNNING = None

    def __init__(self, label):
        self.label = label

    def info(self):
        return 0, 0, 0, 2**20, self.label, False

    def get_next_update(self):
        return Partition("ota_1" if self.label == "ota_0" else "ota_0")

    def writeblocks(self, number, data):
        assert len(data) == BLOCK
        with open(self.label, "ab" if number else "wb") as file:
            assert file.seek(0, 2) == number * BLOCK
            file.write(data)

    def set_boot(self):
        save_boot(Partition.RUNNING, once=self.label)

    @classmethod
    def mark_app_valid_cancel_rollback(cls):
        save_boot(cls.RUNNING)


def save_boot(valid, once=None):
    with open("otadata", "w") as file:
        json.dump([valid, once], file)


def reset():
    sys.exit(3)


class Hardware:
    """Stands in for the modules machine, dht, network and esp32."""

    Pin, DHT22, WLAN, Timer, Partition = Pin, DHT22, WLAN, Timer, Partition
    STA_IF = 0
    reset = staticmethod(reset)


def boot():
    with open("otadata") as file:
        valid, once = json.load(file)
    save_boot(valid)
    Partition.RUNNING = once or valid
    with open(Partition.RUNNING, "rb") as file:
        program = file.read().rstrip(b"\xff").decode()
    try:
        exec(program, {})
    except Exception as crash:
        print("crashed:", repr(crash))
        if Timer.callback:
            Timer.callback(None)
        raise


os.chdir(sys.argv[1])
sys.path.insert(0, sys.argv[1])
for name in ("machine", "dht", "network", "esp32"):
    sys.modules[name] = Hardware
boot()
