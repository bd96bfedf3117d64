"""Independent actions run side by side, and nothing is lost in the merge."""

from support.world import HONEST, boxes, plan


def test_four_at_a_time(w):
    meet = """touch "$SIDE/on-$$"
      for _ in $(seq 1200); do [ -e "$SIDE/met" -o "$(ls "$SIDE"/on-* | wc -l)" -ge 4 ] && break; sleep .05; done
      sleep .5; ls "$SIDE"/on-* | wc -l >> "$SIDE/busy"; touch "$SIDE/met"; rm "$SIDE/on-$$" """
    w.setup(plan("- Parallel: yes\n" + boxes(8)), f'{meet}; {HONEST}; echo "Learning: lesson of $T."')
    w.run("--jobs", "4").exits(0)
    assert len(w.calls()) == 8 and max(map(int, (w.side / "busy").read_text().split())) == 4
    assert w.made() == 8 and w.clean() and all(f"lesson of out/t{i}" in w.read() for i in range(1, 9))
    assert len(w.sh("git worktree list").splitlines()) == 1


def test_conflicting_edits(w):
    w.setup(
        plan("- Parallel: yes\n" + boxes(4)), f"grep -qx $T list || echo $T >> list; sleep .5; {HONEST}", {"list": ""}
    )
    w.run("--jobs", "4").exits(0)
    assert sorted(w.read("list").splitlines()) == [f"out/t{i}" for i in range(1, 5)]


def test_green_apart_and_red_together(w):
    gate = "- Gate: `! { test -e flag-t1 && test -e flag-t2; }`"
    script = f'rm -f "flag-${{T#out/}}"; first "${{T#out/}}" && touch "flag-${{T#out/}}"; sleep .5; {HONEST}'
    w.setup(plan("- Parallel: yes\n" + boxes(2), gate), script)
    w.run("--jobs", "2").exits(0)
    assert w.made() == 2
    for commit in w.sh("git rev-list --first-parent HEAD").split():
        assert w.sh(f"git ls-tree --name-only {commit}").count("flag-") < 2
