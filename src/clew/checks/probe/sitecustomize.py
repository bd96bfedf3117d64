"""Python runs this as it starts, when clew has put this folder on its path. It then takes the folder off again.

For `checks.foreign` it notes which modules the process loads from another folder. For `checks.recorder` it waits for
a test runner to be imported. The Python is the project's own, and may be an old one.
"""

import atexit
import os
import sys
from contextlib import suppress

_HERE = os.path.dirname(__file__)
_FOLDER, _LOG = os.environ.get("CLEW_PROBE_FOLDER"), os.environ.get("CLEW_PROBE_LOG")


def _note_modules(folder: str, log: str) -> None:
    lines = []
    for name, module in list(sys.modules.items()):
        with suppress(Exception):  # Anything can stand in for a module, and this must not make it load.
            file = os.path.realpath(object.__getattribute__(module, "__dict__")["__file__"])
            if file.startswith(folder + os.sep) and os.path.dirname(file) != os.path.realpath(_HERE):
                lines.append(os.fsencode(name + "\t" + file + "\n"))
    with suppress(OSError), open(log, "ab") as opened:
        opened.writelines(lines)


if _FOLDER and _LOG:
    atexit.register(_note_modules, _FOLDER, _LOG)
if os.environ.get("CLEW_RESULTS"):
    __import__("_clew_imports").watch()

# This has hidden any other module of its name, which must still run.
sys.path[:] = [path for path in sys.path if path != _HERE]
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = _this
