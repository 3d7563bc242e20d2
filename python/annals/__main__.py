"""The `annals` command."""

import os
import signal
import sys

from annals import _native


def main() -> None:
    # Python's handler would only make a note, for an interpreter that is not running.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.run_command(_script(), ["annals", *sys.argv[1:]]))


def _script() -> str:
    """The file that `annals setup` has clients run."""
    script = os.path.abspath(sys.argv[0])
    if script.endswith(".py"):
        import sysconfig

        script = os.path.join(sysconfig.get_path("scripts"), "annals")
    # Windows leaves the `.exe` out of the arguments.
    return next(filter(os.path.isfile, [script, f"{script}.exe"]), "annals")


if __name__ == "__main__":
    main()
