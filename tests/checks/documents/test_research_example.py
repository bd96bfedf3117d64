"""The shipped example, taken to its end by a scripted agent."""

import shutil
from pathlib import Path

from support.world import HANG, until

EXAMPLE = Path(__file__).parents[3] / "examples" / "research"
AGENT = rf"""
quote() {{ echo "It says \"$(sed -n 5p "$1" | cut -d' ' -f1-14)\" ($(basename "$1"))."; }}
case $CLEW_ROLE:$CLEW_ITEM in
  review:*) echo "Verdict: pass"; exit;;
  extract:*) mkdir -p "$(dirname "$CLEW_OUTPUT")"; quote "$CLEW_ITEM" > "$CLEW_OUTPUT"
    [ "$CLEW_ITEM" = sources/ferry-trial.md ] && first map && {{ {HANG}; }};;
  work:sources/*) mkdir -p summaries; OUT=summaries/$(basename "$CLEW_ITEM")
    {{ echo "## Findings"; quote "$CLEW_ITEM"; echo "## Limits"; tail -2 "$CLEW_ITEM"; }} > "$OUT"
    first lie && echo 'And "the bridge is perfectly safe".' >> "$OUT"
    [ "$CLEW_ITEM" = sources/household-poll.md ] && first item && {{ {HANG}; }};;
  work:*) printf '## Recommendation\nBuild a new bridge, although it costs most.\n## Evidence\n%s\n' \
      "$(cat notes/*/*/*)" > brief.md
    printf '## Open questions\nNobody has priced the orchard, or seen the middle pier.\n' >> brief.md;;
esac
echo "Result: done"
"""


def test_killed_twice_and_resumed(w):
    shutil.copytree(EXAMPLE, w.repo, dirs_exist_ok=True)
    w.setup(w.read(), AGENT)
    assert "no problems" in w.clew("lint").exits(0).out
    for hung in (3, 6):
        runner = w.start()
        assert until(lambda hung=hung: len(w.pids()) == hung, 120), (w.side / "output").read_text()
        runner.kill()
        runner.wait()
    w.run().exits(0)
    status = w.status()
    assert {box["state"] for box in status["actions"] + status["criteria"]} == {"done"} and w.clean()
    assert [criterion["evidence"] for criterion in status["criteria"]] == ["verified", "reviewed"]
    # Five summaries and the brief, one retry for the invented quotation, and one call lost to each kill.
    assert (len(w.calls("work")), len(w.calls("extract"))) == (8, 6)
    assert "“the bridge is perfectly safe” is not in sources/bridge-survey.md" in w.calls()[1].prompt
    assert not w.sh("git grep 'perfectly safe' HEAD -- summaries")
