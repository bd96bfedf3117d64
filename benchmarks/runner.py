"""What the runner itself costs, as ratios from one run on this machine.

    python benchmarks/runner.py [NAME ...]

With no NAME, everything is measured. `requests` and `cache` need the real CLIs (see CONTRIBUTING.md), and `ralphify`
needs that tool's `ralph` command in the variable RALPH; each says so if it cannot run.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import pairwise, product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import caching, real_clis
from support.world import CLEW, World, boxes, plan

AGENT = 'cat > /dev/null; mkdir -p out; echo ok > "${CLEW_ACTION##* }"; echo "Result: done"'
SHELL_LOOP = r"""
for n in $(seq "$1"); do
  CLEW_ACTION="Create out/t$n" bash -c "$2" < PRD.md > /dev/null
  bash -c "grep -qx ok out/t$n" && sed -i '0,/\[ \]/s//[x]/' PRD.md && git add -A && git commit -qm "$n"
  echo "$EPOCHREALTIME"
done
"""
TEST_FILES = [f"test_{n}.py" for n in range(20)]
WORDS = [
    "cache",
    "index",
    "queue",
    "retry",
    "schema",
    "token",
    "parser",
    "socket",
    "header",
    "worker",
    "locale",
    "cursor",
    "bundle",
]


@contextmanager
def world(text, files=0, more=None):
    with tempfile.TemporaryDirectory(prefix="clew-bench-", ignore_cleanup_errors=True) as top:
        w = World(Path(top), os.environ["PATH"])
        w.sh("git config gc.auto 0")
        w.setup(text, files={f"src/{n // 100}/{n}.py": f"x = {n}\n" for n in range(files)} | (more or {}))
        time.sleep(1.1)  # Git reads again any file that is as new as its index.
        w.sh("git update-index --refresh; git gc -q")
        yield w


def show(what, value, target, detail=""):
    print(f"{what:<58} {value:>7.2f}   {target:<12} {detail}", flush=True)


def median_gap(moments):
    return statistics.median(later - earlier for earlier, later in pairwise(moments))


def events(w, *flags, agent=AGENT):
    ran = w.clew("run", "--agent-cmd", agent, "--json", *flags, seconds=3600).exits(0, 4)
    return [json.loads(line) for line in ran.out.splitlines()]


def clew_iteration(actions, files, count=50):
    with world(plan(boxes(actions)), files) as w:
        return median_gap([e["time"] for e in events(w, f"--max-iterations={count}") if e["event"] == "result"])


def shell_iteration(files, count=50):
    with world(plan(boxes(count)), files) as w:
        command = ["bash", "-c", SHELL_LOOP, "loop", str(count), AGENT]
        return median_gap(list(map(float, subprocess.check_output(command, cwd=w.repo, env=w.env).split())))


def whole_run():
    def seconds(*command):
        with world(plan(boxes(50)), 100) as w:
            began = time.perf_counter()
            subprocess.run(command, cwd=w.repo, env=w.env, stdout=subprocess.DEVNULL, check=True)
            took = time.perf_counter() - began
            assert w.made() == 50
            return took

    ours, loop = (CLEW, "run", "--agent-cmd", AGENT), ("bash", "-c", SHELL_LOOP, "loop", "50", AGENT)
    pairs = [(seconds(*ours), seconds(*loop)) for _ in range(15)]  # In turn, so a busy moment slows both alike.
    took, shell = map(statistics.median, zip(*pairs, strict=True))
    ratios = sorted(one / other for one, other in pairs)
    detail = f"{took:.2f} s, {shell:.2f} s; pairs from {ratios[0]:.2f} to {ratios[-1]:.2f}"
    show("A run of 50 actions against a shell loop", statistics.median(ratios), "under 2.5", detail)


def iteration():
    small, shell = clew_iteration(50, 100), shell_iteration(100)
    show(
        "Iteration against a shell loop, 100 files",
        small / shell,
        "at most 3",
        f"{small * 1e3:.0f} ms, {shell * 1e3:.0f} ms",
    )
    long = clew_iteration(500, 100)
    show("Iteration in a plan of 500 actions against 50", long / small, "at most 1.5", f"{long * 1e3:.0f} ms")
    show("Iteration in a plan of 5,000 actions against 50", clew_iteration(5_000, 100) / small, "")
    large, shell = clew_iteration(50, 20_000), shell_iteration(20_000)
    show(
        "Iteration against a shell loop, 20,000 files",
        large / shell,
        "at most 3",
        f"{large * 1e3:.0f} ms, {shell * 1e3:.0f} ms",
    )


def proof():
    """The suite is 20 files, each with one test that takes 0.1 s. Each action adds a module, and a test of it."""
    test = "import time, unittest\nclass T(unittest.TestCase):\n    def test(self): time.sleep(0.1)\n"
    adds = 'cat > /dev/null; n=m$CLEW_ITERATION; touch $n.py; { echo "import $n"; cat test_0.py; } > test_$n.py'
    for what, edit, target in (("a new test", "", "under 1.25"), ("an edited test too", "; echo >> test_1.py", "")):
        with world(plan("".join(f"- [ ] Add {n}\n" for n in range(10))), more=dict.fromkeys(TEST_FILES, test)) as w:
            seen = events(w, agent=f'{adds}{edit}; echo "Result: done"')
            assert w.evidence() == ["verified"] * 10
        runs = [each for each in seen if each["event"] == "check"][1:]  # The first is the last commit's.
        suite = statistics.median(each["seconds"] for each in runs if each.get("purpose") == "suite")
        took = median_gap([each["time"] for each in seen if each["event"] == "result"])
        show(f"Iteration against one run of the suite, with {what}", took / suite, target, f"{len(runs)} runs")


def start():
    with world(plan(boxes(50))) as w:

        def seconds(*command):
            began = time.perf_counter()
            subprocess.run(command, cwd=w.repo, env=w.env, stdout=subprocess.DEVNULL, check=True)
            return time.perf_counter() - began

        for command, target in (("--help", 5), ("status", 12)):
            # In turn, so that a busy moment slows both alike.
            pairs = [(seconds(CLEW, command), seconds(sys.executable, "-c", "pass")) for _ in range(31)]
            took, bare = map(statistics.median, zip(*pairs, strict=True))
            detail = f"{took * 1e3:.0f} ms, {bare * 1e3:.0f} ms"
            show(f"clew {command} against python -c pass", took / bare, f"at most {target}", detail)


def lived_in_memory():
    """About 800 words of curated memory, as a project has after a few weeks."""
    sections = ("Project", "Decisions", "Lessons Learned", "Preferences")
    line = "- The {} of the {} is rebuilt whenever its {} changes, since step {} reads it first.\n"
    return "# Memory\n" + "".join(
        f"\n## {title}\n" + "".join(line.format(WORDS[n], WORDS[n - s], WORDS[n - 5], s * 20 + n) for n in range(12))
        for s, title in enumerate(sections, 1)
    )


def prompts():
    """Each iteration reports a summary and a new lesson, so the learnings' budget is full by iteration 100."""
    agent = AGENT.replace("/dev/null", '"$SIDE/prompt-$CLEW_ITERATION"') + (
        '; echo "Summary: Wrote ${CLEW_ACTION##* } and checked it."'
        '; echo "Learning: Module m$CLEW_ITERATION needs flag f$RANDOM, or its fixtures load in the wrong order."'
    )
    with world(plan(boxes(1_000)), more={"MEMORY.md": lived_in_memory()}) as w:
        w.sh("git config --unset gc.auto")
        events(w, agent=agent)
        show("MB of git objects after 1,000 iterations", int(w.sh("du -sk .git/objects").split()[0]) / 1_000, "")
        texts = [(w.side / f"prompt-{n}").read_bytes() for n in range(1, 1_001)]
    early, late = (statistics.mean(map(len, texts[end - 50 : end])) for end in (150, 1_000))
    show(
        "Prompts at iterations 951 to 1,000 against 101 to 150",
        late / early,
        "at most 1.05",
        f"{late:,.0f} B, {early:,.0f} B",
    )


def cache():
    """The first action of a run can hit no cache, so it is left out."""
    if not os.environ.get("CLEW_TEST_CLIS"):
        print("cache: skipped, as CLEW_TEST_CLIS does not name the real CLIs")
        return
    lesson = "\nLearning: Module m{0} needs flag f{0}, or its fixtures load in the wrong order."
    for (cli, share), taught in product((("claude", caching.anthropic), ("codex", caching.openai)), ("", lesson)):
        said = "Result: done\nSummary: Wrote out/t{0} and checked it." + taught
        turns = [[{"shell": f"mkdir -p out; echo ok > out/t{n}"}, {"say": said.format(n)}] for n in range(1, 101)]
        with world(plan(boxes(100)), more={"MEMORY.md": lived_in_memory()}) as w:
            ran, log = real_clis.run(w, cli, turns, [CLEW, "run", "--agent", cli], seconds=3_000)
            ran.exits(0)
        shares = [share(*pair) for pair in pairwise(request["body"] for request in log if not request["history"])]
        what = f"Share of a first request that can be cached, {cli}, {'a lesson each time' if taught else 'no lessons'}"
        show(
            what,
            statistics.mean(shares),
            "at least 0.9",
            f"median: {statistics.median(shares):.3f}, lowest: {min(shares):.3f}",
        )


def peak_megabytes(w, command):
    """Of that process alone, and not of what it starts."""
    peak, process = 0, subprocess.Popen(command, cwd=w.repo, env=w.env, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
        time.sleep(0.01)
    return peak / 1_000


FLOOD = "head -c 250000000 /dev/zero | tr '\\0' x; yes 'some text' | head -c 250000000; echo; "


def memory():
    for what, actions, agent in (("50 actions", 50, AGENT), ("500 MB of agent output", 1, FLOOD + AGENT)):
        with world(plan(boxes(actions)), 100) as w:
            show(f"Peak memory in MB, {what}", peak_megabytes(w, [CLEW, "run", "--agent-cmd", agent]), "under 60")


def requests():
    if not os.environ.get("CLEW_TEST_CLIS"):
        print("requests: skipped, as CLEW_TEST_CLIS does not name the real CLIs")
        return
    turns = [[{"shell": f"mkdir -p out; echo ok > out/t{n}"}, {"say": "Result: done"}] for n in (1, 2, 3)]
    plain = "for n in 1 2 3; do cat PROMPT.md PRD.md | claude -p --allowedTools Bash; done"
    sent = []
    for command in ([CLEW, "run", "--agent", "claude"], ["bash", "-c", plain]):
        with world(plan(boxes(3)), more={"PROMPT.md": "Do the first open action of this plan, and tick it.\n"}) as w:
            ran, log = real_clis.run(w, "claude", turns, command)
            ran.exits(0)
            sent.append(sum(request["bytes"] for request in log))
    show(
        "Request bytes against `claude -p` in a loop",
        sent[0] / sent[1],
        "at most 0.45",
        f"{sent[0]:,} B, {sent[1]:,} B",
    )


def parallel():
    def seconds(jobs, items, pause):
        with world(plan("- Parallel: yes\n" + boxes(items)), 100) as w:
            return events(w, f"--jobs={jobs}", agent=f"sleep {pause}; {AGENT}")[-1]["seconds"]

    one, eight = seconds(1, 64, 5), seconds(8, 64, 5)
    show("64 items of 5 s, --jobs 8 against --jobs 1", one / eight, "at least 6.5", f"{one:.0f} s, {eight:.0f} s")
    show("Actions a minute with instant agents and --jobs 8", 200 * 60 / seconds(8, 200, 0), "")


def ralphify():
    """It has no plan of its own, so its agent must find the action, tick it and commit, as its users' agents do."""
    if not (ralph := os.environ.get("RALPH")):
        print("ralphify: skipped, as RALPH does not name its command")
        return
    script = (
        'cat > /dev/null; T=$(grep -m1 -F "[ ]" PRD.md); mkdir -p out; echo ok > "${T##* }"\n'
        "sed -i '0,/\\[ \\]/s//[x]/' PRD.md; git add -A; git commit -qm x; echo $EPOCHREALTIME >> \"$SIDE/times\"\n"
    )
    header = "---\nagent: bash agent.sh\ncommands:\n  - name: plan\n    run: cat PRD.md\n---\n{{ commands.plan }}\n"
    with world(plan(boxes(50)), 100, {"agent.sh": script, "job/RALPH.md": header}) as w:
        peak = peak_megabytes(w, [ralph, "run", "job", "-n", "50"])
        theirs = median_gap(list(map(float, (w.side / "times").read_text().split())))
    ours = clew_iteration(50, 100)
    show(
        "Iteration against ralphify's",
        ours / theirs,
        "",
        f"{ours * 1e3:.0f} ms, {theirs * 1e3:.0f} ms; its peak: {peak:.0f} MB",
    )


if __name__ == "__main__":
    everything = (whole_run, iteration, proof, start, prompts, cache, memory, requests, parallel, ralphify)
    measures = {each.__name__: each for each in everything}
    if unknown := set(sys.argv[1:]) - measures.keys():
        sys.exit(f"No measure is called {', '.join(unknown)}. There are: {', '.join(measures)}")
    for name in sys.argv[1:] or measures:
        measures[name]()
