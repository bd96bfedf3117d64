"""The scripted agent and the jobs that both a release and today's clew are given.

The recordings depend on every word here. After a change, record every release again.
"""

from support.world import HANG, boxes, plan

COST, TOKENS = 0.25, 1_100
"""Of each call."""

# It stands in for the claude CLI, because a plain command reports no spending.
AGENT = r"""
echo "$@" > "$SIDE/arguments"
say() {
  echo '{"type":"system","subtype":"init","session_id":"s","model":"scripted"}'
  echo '{"type":"result","subtype":"success","is_error":false,"result":"'"$1"'","total_cost_usd":0.25,"usage":{"input_tokens":1000,"output_tokens":100},"modelUsage":{"scripted":{"inputTokens":1000,"outputTokens":100,"costUSD":0.25}}}'
  exit
}
told() { grep -q "$1" "$CALL.prompt"; }
case $CLEW_ROLE in
  review) say 'Verdict: pass';;
  audit) C=$(git log -1 --format=%H --grep='Clew-Iteration: 1$')
    say "Rule: Count money in cents.\nKeywords: money\nCommits: $C\n\nInsight: Billing stores cents.\nWorkstreams: billing, reports\nCommits: $C";;
esac
if told ROUND-MARK; then
  echo line >> tally
  [ -e "$SIDE/break" ] && touch broken || rm -f broken
  say 'Result: partial\nSummary: Added a line\nLearning: The tally grows by one'
fi
case $T in
  out/t1) work; say 'Result: done\nSummary: Made the first file\nLearning: Amounts are stored in cents\nDecision: Files go under out\nHandoff: The first file is the model\nFollow-up: Tidy the folder';;
  out/t4) told ANSWER-MARK || say 'Result: blocked\nQuestion: Which region?';;
  out/t5) mkdir -p out; echo draft >> $T; [ $(wc -l < $T) -gt 2 ] || say 'Result: done\nDead end: A draft is not enough';;
  "") T=out/t1;;
esac
work; say 'Result: done'
"""

PLAN = """\
# Job

- Workstream: billing
- Gate: `test ! -e broken`

## Success Criteria
- [ ] The first file is there
  - Verify: `test -e out/t1`

## Phases
### Phase 1: Evidence
- [ ] Create out/t1
  - Verify: `grep -qx ok out/t1`
- [ ] Create out/t2
- [ ] Create out/t3
  - Verify: It reads well
- [ ] Stamp it
  - Run: `touch stamp`
- [ ] Paint it
  - Skip: Not needed

### Phase 2: A question
- Needs: none
- [ ] Create out/t4
  - Verify: `grep -qx ok out/t4`

### Phase 3: Failures
- Needs: none
- [ ] Create out/t5
  - Verify: `grep -qx ok out/t5 || { echo FAILURE-MARK; false; }`

### Phase 4: People
- Needs: none
- [ ] Create out/t6
  - Approval: required
  - Verify: human
"""

SETTINGS = """\
agent = "claude"
model = "model-mark"
reviewer = "claude"
review = false
timeout = "10m"
reserve = "20%"
allow_overage = false
sandbox = false
commit_prefix = "job: "
notify = []
notify_cmd = 'touch "$SIDE/notified"'
prices.codex = {input = 1.25, output = 10, cached = 0.125}
"""

LOOP = ("loop", "PROMPT.md", "--name", "tally", "--agent", "claude", "--gate", "test ! -e broken")
LOOP += ("--until", "test $(cat tally | wc -l) -ge 3")


def cast(w):
    w.as_claude(AGENT)
    w.env["CLEW_EMBEDDING_MODEL"] = str(w.side)  # No model is there, so none is downloaded.


def begin(w, text, files=None):
    w.setup(text, files=files)
    cast(w)


def half_finish(w):
    """Leaves 2.1 parked with a question, 3.1 with two failed attempts, and 4.1 unapproved. Returns the run."""
    begin(w, PLAN, {".clew/config.toml": SETTINGS, "MEMORY.md": "# Memory\n"})
    w.clew("memory", "add", "--kind", "constraint", "Keep the CONSTRAINT-MARK in `absent/key.py`").exits(0)
    w.clew("rules", "add", "Mind the RULE-MARK.", "--name", "mind", "--keyword", "create").exits(0)
    ran = w.run("--json", "--max-iterations", "7")
    w.clew("tell", "--action", "3.1", "Remember the NOTE-MARK").exits(0)
    return ran


def begin_loop(w):
    """Runs a round that is kept, and one that the gate refuses. Returns the runs."""
    begin(w, "Unused.\n", {"PROMPT.md": "Add a line to the tally. ROUND-MARK\n"})
    kept = w.clew(*LOOP, "--json", "--max-iterations", "1")
    (w.side / "break").touch()
    refused = w.clew(*LOOP, "--json", "--max-iterations", "1")
    (w.side / "break").unlink()
    return kept, refused


def begin_hanging(w, more=""):
    """The check of 1.2 hangs while `side/hang` exists, so a run can be caught with work and a bill uncommitted."""
    check = 'test -e out/t2 && if [ -e "$SIDE/hang" ]; then bash "$SIDE/hang"; fi'
    begin(w, plan(f"{boxes(1)}- [ ] Create out/t2\n  - Verify: `{check}`\n{more}"), {".gitignore": "*.local\n"})
    (w.side / "hang").write_text(HANG)
