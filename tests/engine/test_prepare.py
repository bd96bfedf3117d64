"""`For each`, `Batch` and the context strategies."""

from support.world import HONEST, TAKES_NOTES, boxes, plan

EACH = "- [ ] Summarise {item}\n  - For each: `docs/*`\n  - Verify: `test -s sums/{stem}`\n"
SUMMARISE = 'mkdir -p sums; while read -r f; do [ "$f" = "$BAD" ] || wc -c < "$f" > "sums/$(basename "$f" .md)"; done <<<"$CLEW_ITEM"; echo "Result: done"'
DOCS = {f"docs/{name}.md": "text\n" for name in "abcde"}


def note_taker(lines):
    return f'[ $CLEW_ROLE = extract ] || {{ {HONEST}; exit; }}; mkdir -p "$(dirname "$CLEW_OUTPUT")"; seq {lines} > "$CLEW_OUTPUT"'


def test_batches(w):
    w.setup(plan(EACH + "  - Batch: 2\n"), SUMMARISE, DOCS)
    w.run().exits(0)
    assert len(w.calls()) == 3 and w.evidence() == ["verified"] * 6


def test_a_bad_item_does_not_hold_up_its_batch_for_good(w):
    w.setup(plan(EACH + "  - Batch: 5\n"), f"BAD=docs/c.md; {SUMMARISE}", DOCS)
    w.run().exits(3)
    assert w.states() == ["open", "done", "done", "blocked", "done", "done"]


def test_a_glob_that_matches_nothing_is_never_finished(w):
    w.setup(plan(EACH))
    assert "matches no file" in w.run().exits(3).text and not w.calls(None)


def test_files_that_an_earlier_action_makes_are_items_and_its_own_outputs_are_not(w):
    each = "- [ ] Copy {item}\n  - For each: `out/*`\n  - Run: `cp {item} {item}.copy`\n"
    w.setup(plan(boxes(2) + each))
    w.run().exits(0)
    w.run().exits(0)
    assert w.sh("ls out").split() == ["t1", "t1.copy", "t2", "t2.copy"]


def test_an_item_whose_file_is_gone_is_skipped(w):
    w.setup(plan(EACH), SUMMARISE, DOCS)
    w.run("--once").exits(4)
    w.sh("git rm -q docs/c.md; git commit -qm gone")
    w.run().exits(0)
    assert w.states().count("skipped") == 1 and len(w.calls()) == 4


def test_notes_are_folded_until_they_fit(w):
    files = {f"docs/{n:02}": "text\n" * 400 for n in range(9)}
    w.setup(plan("- Sources: `docs/*`\n- Context: map-reduce\n" + boxes(1)), note_taker(450), files)
    w.run().exits(0)
    folds = [call for call in w.calls("extract") if call.action.startswith("Fold")]
    assert len(folds) == 2 and sum(call.prompt.count("\n450\n") for call in folds) == 9
    listed = w.calls()[0].prompt.partition("Read these notes")[2].partition("##")[0]
    assert listed.count("fold-") == listed.count("notes/") == 2


def test_a_note_that_is_too_long_is_not_accepted(w):
    w.setup(plan("- Sources: `docs/*`\n- Context: extract\n" + boxes(1)), note_taker(500), DOCS)
    w.run().exits(3)
    assert not w.calls("work")


def test_long_lines_count_and_are_cut_to_fit(w):
    words = " ".join(f"w{n}x" for n in range(100_000))
    w.setup(plan("- Sources: `docs/*`\n" + boxes(1)), note_taker(1), {"docs/minified": words})
    assert "Context: extract" in w.run().exits(2).text
    w.write("PRD.md", w.read().replace("- Sources", "- Context: map-reduce\n- Sources"))
    w.run().exits(0)
    seen = [word for call in w.calls("extract") for word in call.prompt.split() if word[0] + word[-1] == "wx"]
    assert len(w.calls("extract")) == 2 and seen == words.split()


def test_direct_sources_are_listed_and_missing_ones_block(w):
    w.setup(
        plan("- Sources: `docs/*`\n" + boxes(1) + "\n### Phase 2: More\n- Sources: `absent/*`\n" + boxes(1, 2)),
        files=DOCS,
    )
    assert "match no file" in w.run().exits(3).text
    assert "docs/e.md" in w.calls()[0].prompt and w.made() == 1


def test_an_outcome_is_still_the_action_after_notes(w):
    """A phase with no actions has its outcome as the action, also under `Context: extract`."""
    w.setup(
        "# J\n\n## Phases\n### Phase 1: Survey\n- Outcome: out/t1 lists every call\n- Sources: `src/*`\n- Context: extract\n\n### Phase 2: B\n"
        + boxes(1, 2),
        TAKES_NOTES + '[ -z "$T" ] || work; echo "Result: done"',
        {"src/a": "a\n"},
    )
    ran = w.run()
    assert "lists every call" in w.calls()[0].action, ran.text


def test_an_item_changed_upstream_and_pulled_with_rebase(w):
    """An item is reopened when someone else's change to its file arrives by `git pull --rebase`."""
    w.setup(
        plan("- [ ] Summarise {item}\n  - For each: `src/*`\n"),
        'cp $CLEW_ITEM sum-$(basename $CLEW_ITEM); echo "Result: done"',
        {"src/a": "1\n"},
    )
    w.sh("git branch upstream")
    w.run().exits(0)
    w.sh("git switch -q upstream; echo 2 > src/a; git commit -qam change; git switch -q main; git rebase -q upstream")
    ran = w.run().exits(0)
    assert w.read("sum-a") == "2\n", ran.text


def test_protect_does_not_refuse_the_runners_own_notes(w):
    """The note that the runner asks for is not refused by the plan's `Protect: *.md`."""
    w.setup(
        plan("- Sources: `docs/*.md`\n- Context: extract\n" + boxes(1), "- Protect: `*.md`"),
        TAKES_NOTES + HONEST,
        {"docs/a.md": "a\n"},
    )
    w.run().exits(0)


def test_notes_in_an_ignored_folder(w):
    """Notes are committed files, or the run says at once that git ignores their folder."""
    w.setup(
        plan("- Sources: `docs/*.md`\n- Context: map-reduce\n" + boxes(1)),
        TAKES_NOTES + HONEST,
        {"docs/a.md": "a\n", ".gitignore": "notes/\n"},
    )
    ran = w.run()
    assert "git ignores notes/" in ran.exits(3).out and not w.calls(None)


def test_a_file_can_be_left_out_before_or_after_it_is_listed(w):
    w.setup(plan(EACH.replace("`docs/*`", "`docs/*`, `!b.md`")), SUMMARISE, DOCS)
    w.run("--once").exits(4)
    w.write("PRD.md", w.read().replace("`docs/*`", "`docs/[abe]*`"))
    w.run().exits(0)
    assert [call.item for call in w.calls()] == ["docs/a.md", "docs/e.md"]


def test_lint_names_a_glob_that_matches_nothing(w):
    w.setup(plan(EACH))
    assert "`docs/*` matches no file" in w.clew("lint", "--checks").exits(0).out


def test_in_a_large_batch_one_items_check_does_not_help_anothers(w):
    each = "- [ ] Do {item}\n  - For each: `docs/*`\n  - Batch: 20\n  - Verify: `test -e done && { ! mkdir left && exit; touch left/{stem}; test {stem} = 10; }`\n"
    w.setup(plan(each), 'touch done; echo "Result: done"', {f"docs/{n}": "" for n in range(10, 22)})
    w.run("--once").exits(4)
    assert "done" not in w.states()
