"""`python -m tests.release pin` rewrites the snapshot of the API, and `dump` adds a released store."""

import argparse
import logging
import os
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.release import snapshot, store, surface

parser = argparse.ArgumentParser(prog="python -m tests.release", description=__doc__)
parser.add_argument("job", choices=["pin", "dump"])
job = parser.parse_args().job

# The story raises alerts on purpose.
logging.disable(logging.ERROR)
for name in [name for name in os.environ if name.startswith("HANDOFF_")]:
    del os.environ[name]
with TemporaryDirectory() as folder, chdir(folder):
    if job == "pin":
        current = surface.read(Path(folder))
        for promise in snapshot.broken(snapshot.load(), current) if snapshot.FILE.exists() else []:
            print("Breaks users:", promise)
        snapshot.save(current)
        print(f"Pinned {len(current)} subjects in {snapshot.FILE.name}.")
    else:
        print(f"Wrote {store.dump(Path(folder)).name}/.")
