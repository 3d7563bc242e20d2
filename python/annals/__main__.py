"""The `annals` command."""

import shutil
import signal
import sys
import sysconfig
from pathlib import Path

from annals import _native


def main() -> None:
    # Python's handler would only make a note, for an interpreter that is not running.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.run_command(_script(), ["annals", *sys.argv[1:]]))


def _script() -> Path:
    """The file that `annals setup` has clients run."""
    named = Path(sys.argv[0]).absolute()
    folder = sysconfig.get_path("scripts") if named.suffix == ".py" else named.parent
    name = "annals" if named.suffix == ".py" else named.name
    # Windows leaves the `.exe` out of the arguments.
    return Path(shutil.which(str(Path(folder, name))) or shutil.which(f"{Path(folder, name)}.exe") or "annals")


if __name__ == "__main__":
    main()
