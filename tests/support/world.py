"""A throw-away repository, a scripted agent, and the `clew` command seen from outside."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

CLEW = str(Path(sys.executable).with_name("clew"))
STREAMS = Path(__file__).with_name("streams")
FAKE_KEY = "sk-ant-" + "api03-" + "Zq7Lm2Xc9Vb4Nn8Kd3Hs6Jf1Gt5Ry0Wp" * 3 + "AA"
AGENT_CLIS = ("claude", "codex", "gemini", "opencode", "copilot", "cursor-agent", "qwen")

# Every scripted agent starts with this. It records the call, and offers `work` (make the file that the action
# names) and `first` (true only the first time).
PRELUDE = r"""
case "${1:-}" in --version|-v) echo "2.1.358 (Claude Code)"; exit 0;; esac
CALL=$(mktemp "$SIDE/calls/$(date +%s%N).XXXX"); cat > "$CALL.prompt"
for word; do case $word in --append-system-prompt-file=*)  # Claude Code gets the start of its prompt that way.
  cat "${word#*=}" "$CALL.prompt" > "$CALL"; cp "$CALL" "$CALL.prompt";;
esac; done
printf '%s\n' "$CLEW_ROLE" "$CLEW_ACTION" "${CLEW_ITEM:-}" > "$CALL.call"
T=$(grep -oE 'out/t[0-9]+' <<<"$CLEW_ACTION" | head -1)
work() { mkdir -p out; echo ok > "$T"; }
first() { mkdir "$SIDE/once-${1:-}" 2>/dev/null; }
"""
GIT_WRAPPER = """#!/bin/bash
if [ -z "${CLEW_RUN:-}" ]; then
%s
fi
PATH=${PATH#*:} exec git "$@"
"""
HONEST = 'work; echo "Result: done"'
DONE = '\necho "Result: done"'
PASSES_REVIEWS = '[ $CLEW_ROLE = review ] && { echo "Verdict: pass"; exit; }\n'
TAKES_NOTES = '[ $CLEW_ROLE = extract ] && { mkdir -p "${CLEW_OUTPUT%/*}"; echo note > "$CLEW_OUTPUT"; exit; }\n'
HANG = 'sleep 300 & a=$!; setsid sleep 300 & echo $$ $a $! >> "$SIDE/pids"; wait'
WAIT_FOR_GO = 'for _ in $(seq 12000); do [ -e "$SIDE/go" ] && break; sleep .05; done'


def boxes(n, start=1):
    """Actions that each create one file, with a check."""
    item = "- [ ] Create out/t{0}\n  - Verify: `grep -qx ok out/t{0}`\n"
    return "".join(item.format(i) for i in range(start, start + n))


def plan(body, fields=""):
    return f"# Job\n\n{fields}\n\n## Objective\nMake the OBJECTIVE-MARK files.\n\n## Phases\n### Phase 1: Files\n{body}"


def one(check, fields=""):
    """A plan of one action with this check."""
    return plan(f"- [ ] Fix it\n  - Verify: `{check}`\n", fields)


def until(condition, seconds=60):
    end = time.monotonic() + seconds
    while not condition() and time.monotonic() < end:
        time.sleep(0.02)
    return bool(condition())


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def require(available, why):
    """Skip a test whose outside program is missing. CI installs them all, so there it is a failure."""
    if not available:
        (pytest.fail if os.environ.get("CLEW_TEST_ALL") else pytest.skip)(why)


def system_programs(folder):
    """Links to the system's programs, without any real agent CLI that a test might otherwise start."""
    for source in (Path(shutil.which("git")).parent, Path("/usr/bin"), Path("/bin"), Path("/usr/sbin")):
        for program in source.iterdir() if source.is_dir() else ():
            if program.name not in AGENT_CLIS and not os.path.lexists(folder / program.name):
                (folder / program.name).symlink_to(program)
    return folder


@dataclass
class Call:
    role: str
    action: str
    item: str
    prompt: str
    at: float


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    def exits(self, *codes):
        assert self.code in codes, f"exit {self.code}, wanted {codes}:\n{self.text[-3000:]}"
        assert "Traceback" not in self.err
        return self


class World:
    """`repo` is the user's folder. `side` is outside it, for what scripts record."""

    def __init__(self, top, programs):
        self.repo, self.side, self.home = top / "repo", top / "side", top / "home"
        for folder in (self.repo, self.side / "calls", self.side / "bin", self.home, top / "tmp"):
            folder.mkdir(parents=True)
        (self.side / "bin/clew").symlink_to(CLEW)
        (self.home / ".gitconfig").write_text("[user]\nname=T\nemail=t@example.com\n")
        (self.side / "key").write_text(FAKE_KEY)
        self.env = {
            "PATH": f"{self.side}/bin:{programs}",
            "HOME": str(self.home),
            "SIDE": str(self.side),
            "STREAMS": str(STREAMS / "claude"),
            "KEY_FILE": str(self.side / "key"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "LANG": "C.UTF-8",
            "TZ": os.environ.get("TZ", "UTC"),
            "TMPDIR": str(top / "tmp"),
            "COLUMNS": "400",
        }
        self.agent_flags = ["--agent-cmd", f"bash {self.side}/bin/agent"]
        self.started = []
        self.sh("git init -q -b main")

    def sh(self, command):
        done = subprocess.run(["bash", "-c", command], cwd=self.repo, env=self.env, capture_output=True)
        return done.stdout.decode(errors="replace").strip()

    def passes(self, command):
        return self.sh(f"({command}\n) > /dev/null 2>&1; echo $?") == "0"

    def program(self, path, script):
        """An executable bash script. A relative path is taken from the repository."""
        self.write(path, f"#!/bin/bash\n{script}\n")
        (self.repo / path).chmod(0o755)

    def hook(self, name, script):
        self.program(f".git/hooks/{name}", script)

    def write(self, path, content):
        (self.repo / path).parent.mkdir(parents=True, exist_ok=True)
        (self.repo / path).write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, path="PRD.md"):
        return (self.repo / path).read_bytes().decode()

    def setup(self, text, script=HONEST, files=None):
        for path, content in {"PRD.md": text, **(files or {})}.items():
            self.write(path, content)
        self.sh("git add -A && git commit -qm start")
        self.agent(script)

    def agent(self, script, name="agent"):
        (self.side / "bin" / name).write_text(f"#!/bin/bash{PRELUDE}{script}\n")
        (self.side / "bin" / name).chmod(0o755)

    def as_claude(self, script):
        """Stand in for the claude CLI; the script replays recorded streams."""
        self.agent(script, "claude")
        self.agent_flags = ["--agent", "claude"]

    def before_git(self, script):
        """Run this before each of clew's own git calls, and not an agent's or a check's."""
        wrapper = self.side / "bin/git"
        wrapper.write_text(GIT_WRAPPER % script)
        wrapper.chmod(0o755)

    def clew(self, *args, stdin="", seconds=240):
        done = subprocess.run(
            [CLEW, *args], cwd=self.repo, env=self.env, input=stdin.encode(), capture_output=True, timeout=seconds
        )
        return Ran(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))

    def run(self, *args, seconds=240):
        return self.clew("run", *self.agent_flags, *args, seconds=seconds)

    def start(self, *args, command="run"):
        """Start a run in the background. What it prints goes to `side/output`."""
        with open(self.side / "output", "ab") as output:
            runner = subprocess.Popen(
                [CLEW, command, *self.agent_flags, *args],
                cwd=self.repo,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.started.append(runner)
        return runner

    def crash(self):
        """Start a run, and kill it once its agent has reached `HANG`."""
        runner = self.start()
        assert until(self.pids)
        runner.kill()
        runner.wait()

    def output(self):
        return (self.side / "output").read_text()

    def has_anywhere(self, text):
        """Whether the text is on disk, or in a commit that some ref holds."""
        return bool(self.sh(f"grep -rl {text} .; git log --all --format=%h -S{text}"))

    def status(self, *args):
        return json.loads(self.clew("status", *args, "--json").exits(0).out)

    def states(self):
        return [action["state"] for action in self.status()["actions"]]

    def evidence(self):
        return [action["evidence"] for action in self.status()["actions"]]

    def calls(self, role="work"):
        found = []
        for path in sorted((self.side / "calls").glob("*.call")):
            its_role, action, item = [*path.read_text().split("\n"), "", ""][:3]
            prompt = path.with_suffix(".prompt").read_text(errors="replace")
            found.append(Call(its_role, action, item, prompt, int(path.name.split(".")[0]) / 1e9))
        return [call for call in found if role in (None, call.role)]

    def made(self):
        """How many of the files are really right, in the last commit."""
        return len(self.sh("git grep -l '^ok$' HEAD -- out").split())

    def clean(self):
        return not self.sh("git status --porcelain")

    def pids(self):
        """Processes that the scripted agent started and wrote down."""
        path = self.side / "pids"
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []

    def close(self):
        for runner in self.started:
            if runner.returncode is None:
                runner.kill()
                runner.wait()
        for pid in filter(alive, self.pids()):
            if psutil.Process(pid).environ().get("SIDE") == str(self.side):
                os.kill(pid, 9)
