"""A real `handoff serve` in a process of its own, on loopback."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class Server(NamedTuple):
    url: str
    process: subprocess.Popen

    def status(self, name):
        """One of the numbers that Linux keeps about the process."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return int(dict(line.split(":", 1) for line in lines)[name].split()[0])


@contextmanager
def serve(*flags, prelude="", **variables):
    """`prelude` is Python that the process runs first."""
    program = f"{prelude}\nimport runpy\nrunpy.run_module('handoff_sdk', run_name='__main__')"
    command = [sys.executable, "-c", program, "serve", "--host", "127.0.0.1", "--port", "0", "--json", *flags]
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(_announcement(process.stdout)["url"], process)
        finally:
            process.terminate()


def _announcement(output):
    lines = ""
    for line in output:
        lines += line
        if line.rstrip().endswith("}") and not line.startswith(" "):
            break
    return json.loads(lines)
