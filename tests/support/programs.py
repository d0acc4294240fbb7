"""A program that runs beside a test, with its output in a file."""

import subprocess

from support.waiting import TIMEOUT_S, eventually


class Program:
    def __init__(self, command, log, env=None):
        self._command, self._log, self._env = command, log, env
        self.process = None

    def start(self):
        with self._log.open("a") as output:
            self.process = subprocess.Popen(
                self._command, env=self._env, stdout=output, stderr=subprocess.STDOUT
            )

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(TIMEOUT_S)
        finally:
            self.process.kill()

    def output(self):
        return self._log.read_text()

    async def wait_for_output(self, text, times=1):
        try:
            await eventually(lambda: self.output().count(text) >= times)
        except AssertionError:
            raise AssertionError(f"{text!r} is not in:\n{self.output()}") from None

    async def exit_code(self):
        await eventually(lambda: self.process.poll() is not None)
        return self.process.returncode

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
