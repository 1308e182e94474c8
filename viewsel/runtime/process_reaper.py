"""A subprocess that outlives the driver and kills the orphaned processes of its private Ray instance.

After the driver or its Ray node is killed, Ray's agents would keep retrying the dead head node for a minute.
"""

import atexit
import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

import psutil

_KILLED_MESSAGE = (
    "viewsel: the driver or its Ray instance was killed, possibly out of memory; "
    "run the same command again to resume"
)


@contextlib.contextmanager
def create_temporary_home() -> Iterator[Path]:
    """Yield a temporary directory for use as HOME.

    When the block ends or this process dies, the reaper kills every process with that HOME and removes the
    directory.
    """
    home = tempfile.mkdtemp(prefix="viewsel-ray-")
    command = [sys.executable, "-P", __file__, home]
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, start_new_session=True) as reaper:
        pipe = cast(IO[bytes], reaper.stdin)

        def notify_exit() -> None:
            pipe.write(b".")

        atexit.register(notify_exit)  # in case the interpreter exits inside the block
        try:
            yield Path(home)
        finally:
            atexit.unregister(notify_exit)
            reaper.communicate(b"\n")


def _reap_processes(home: str) -> None:
    exit_notification = sys.stdin.readline()
    for process in psutil.process_iter(["environ"]):
        if (process.info["environ"] or {}).get("HOME") == home:
            with contextlib.suppress(psutil.Error):
                process.kill()
    shutil.rmtree(home, ignore_errors=True)
    if not exit_notification:  # Ray terminates the driver without a message when its node dies
        print(_KILLED_MESSAGE, file=sys.stderr)


if __name__ == "__main__":
    _reap_processes(sys.argv[1])
