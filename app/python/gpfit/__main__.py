"""The `gpfit` command: the package's own copy of the program takes over this process."""

import os
import signal
import sys

from ._library import BINARIES


def main() -> None:
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(BINARIES / "gpfit", ["gpfit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
