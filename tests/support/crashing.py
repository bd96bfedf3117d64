"""Kills a run with SIGKILL just before its Nth write or git call, found through Python's audit events."""

import gc
import os
import shutil
import signal
import stat
import sys
import threading
import traceback

import clew

# A run imports these late. Here that happens once, and not in every child.
import clew.agents.command
import clew.api
import clew.engine.jobs.plan.read_plan
import clew.engine.running

_CHANGES = {"subprocess.Popen", "os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir", "shutil.rmtree"}
KILLED = "killed"


class Replays:
    """Puts the world back as it was, to crash it at another point."""

    def __init__(self, w):
        self.w, self.copy = w, w.side / "copy"
        shutil.copytree(w.repo, self.copy, symlinks=True)

    def rewind(self):
        self.w.sh("find . -mindepth 1 -delete")
        shutil.copytree(self.copy, self.w.repo, symlinks=True, dirs_exist_ok=True)
        self.w.sh("touch -c .git/clew/lock-*")  # Or the copies would pass for a person's edits after the crash.


def run_until(point, within=None, **options):
    """Run in a child process. With `point` None, or beyond the last, it is not killed.

    With a function as `within`, only the points inside its calls count.
    """
    pid = os.fork()
    if not pid:
        code = 1
        try:
            gc.freeze()  # Or a collection would make the child copy all of pytest's memory.
            sys.dont_write_bytecode = True
            if point is not None:
                sys.addaudithook(_killer(point, within))
            code = clew.run(**options).exit_code
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(code)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return KILLED if code == -signal.SIGKILL else code


def _changes_something(event, arguments):
    """Each point costs a whole run, so opening a pipe, making a folder that exists or removing no file is none."""
    if event == "open":
        is_pipe = isinstance(arguments[0], int) and stat.S_ISFIFO(os.fstat(arguments[0]).st_mode)
        return bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)) and not is_pipe
    if event in ("os.mkdir", "os.remove") and arguments[-1] == -1:  # The path is not relative to an open folder.
        return os.path.lexists(arguments[0]) == (event == "os.remove")
    return event in _CHANGES


def _killer(point, within):
    seen, lock = [0], threading.Lock()

    def hook(event, arguments):
        if _changes_something(event, arguments):
            if within and all(
                frame.f_code is not within.__code__ for frame, _ in traceback.walk_stack(sys._getframe(1))
            ):
                return
            with lock:
                seen[0] += 1
                if seen[0] == point:
                    os.kill(os.getpid(), signal.SIGKILL)

    return hook
