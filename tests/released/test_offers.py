"""Scripts that were written for a release still work: its flags, JSON, exit codes, trailers and Python names."""

import pytest

from released.offers import OFFERS
from released.recordings import assert_kept, each_release, losses


@each_release
@pytest.mark.parametrize("offer", OFFERS, ids=lambda offer: offer.__name__)
def test_all_that_the_release_offered_is_still_there(w, release, offer):
    assert_kept(release / f"{offer.__name__}.json", offer(w))


def test_the_comparison_allows_additions_and_nothing_else():
    then = {"a": 1, "list": [{"b": "x"}], "events": [{"event": "started"}, {"event": "finished"}]}
    more = [{"event": "started", "new": 1}, {"event": "new"}, {"event": "finished"}]
    assert not any(losses(then, then | {"new": 2, "list": [{"b": "x", "new": 3}], "events": more}))
    for change in ({"a": True}, {"a": 2}, {"list": []}, {"list": [{}]}, {"events": more[:2]}, {"events": more[::-1]}):
        assert any(losses(then, then | change)), change
