"""Python runs this as it starts, when `checks.foreign` has put this folder on its path.

It notes which modules the process loads from another folder. The Python is the project's own, and may be an old one.
"""

import atexit
import os
import sys
from contextlib import suppress

_FOLDER, _LOG = os.environ.get("CLEW_PROBE_FOLDER"), os.environ.get("CLEW_PROBE_LOG")


def _note_modules(folder: str, log: str) -> None:
    lines = []
    for name, module in list(sys.modules.items()):
        with suppress(Exception):  # Anything can stand in for a module, and this must not make it load.
            file = os.path.realpath(object.__getattribute__(module, "__dict__")["__file__"])
            if file.startswith(folder + os.sep):
                lines.append(os.fsencode(name + "\t" + file + "\n"))
    with suppress(OSError), open(log, "ab") as opened:
        opened.writelines(lines)


if _FOLDER and _LOG:
    atexit.register(_note_modules, _FOLDER, _LOG)

# This has hidden any other module of its name, which must still run.
sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = _this
