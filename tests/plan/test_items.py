"""File names in commands, through a real shell."""

import subprocess

import pytest

from clew.base.process import shell
from clew.plan.items import fill, values_of_file
from clew.plan.spans import path_span, span_path, whole_span

NAMES = [
    *("d/a.md", "d/with space.md", "it's $(touch pwned).md", 'a"; touch pwned; ".md', "`touch pwned`.md", "数据.md"),
    *("a\\b\\.md", "*.md", "~x.md", "#x.md", "a'b'\"c\".md", "{stem}.md", "a\ntouch pwned\n.md", "$HOME!.md", " a .md"),
]
SHOW = "printf '<%s>' "


@pytest.mark.parametrize(
    "template",
    [
        *(SHOW + word for word in ("{item}", '"{item}"', "'{item}'", "$'{item}'", '"$(printf %s {item})"')),
        *(SHOW + word for word in ('"$(printf %s "{item}")"', '"`printf %s {item}`"', '"${unset:-{item}}"')),
        ': \\\' "it\'s" \'"\' "\\""; ' + SHOW + "{item}",
        "# it's {item}\n" + SHOW + "{item}",
        ": a#b $((1<<2)); (" + SHOW + "{item})",
        "cat <<E >/dev/null\nit's\nE\n" + SHOW + "{item}",
        "cat <<E\n<{item}>\nE",
        "cat <<< '<{item}>'",
        SHOW + '"$(case a in a) printf %s {item};; esac)"',
    ],
)
def test_a_name_arrives_whole_and_runs_nothing(template, tmp_path):
    for name in NAMES:
        done = subprocess.run(
            shell(fill(template, values_of_file(name), quoted=True)), cwd=tmp_path, capture_output=True, text=True
        )
        assert not list(tmp_path.iterdir())
        assert done.stdout.rstrip("\n") == f"<{name}>", done.args


def test_stems_dashes_and_the_shells_own_variables():
    assert (
        fill("cat {item} out/{stem}.txt ${item}", values_of_file("-a.b.md"), quoted=True)
        == "cat ./-a.b.md out/-a.b.txt ${item}"
    )
    assert fill("Port {item} as {stem}", values_of_file("src/a b.py")) == "Port src/a b.py as a b"


@pytest.mark.parametrize("name", [*NAMES, '"q"', "``", "a\udc80"])
def test_any_name_can_be_written_in_a_plan(name):
    assert span_path(whole_span(path_span(name))) == name
