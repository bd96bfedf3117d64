"""The example that makes a page for each row of a spreadsheet, with a scripted writer."""

import shutil
from pathlib import Path

EXAMPLE = Path(__file__).parents[3] / "examples" / "cascade"
WRITER = r"""
sections() { for heading in "When and where" "What to bring" "Book a place"; do echo "## $heading"; echo "$1"; done; }
case $CLEW_ACTION in
  "Write template"*) sections "Say what is true here." > template.md;;
  "Write index"*) for page in pages/*; do echo "- [A city]($page)"; done > index.md;;
  *) mkdir -p pages; facts=$(grep -o 'It is at .*' "$CALL.prompt")
     sections "$CLEW_ITEM. $facts $(seq -s ' ' -f "w${#facts}x%g" 20)" > "$(grep -o 'pages/[^ ]*' <<<"$CLEW_ACTION")";;
esac; echo 'Result: done'"""


def test_it_makes_a_checked_page_for_each_city(w):
    w.setup((EXAMPLE / "PRD.md").read_text(), WRITER)
    shutil.copytree(EXAMPLE, w.repo, dirs_exist_ok=True)
    w.sh("git add -A; git commit -qm example")
    assert "no problems" in w.clew("lint").exits(0).out
    w.run().exits(0)
    assert w.sh("ls pages").split() == ["austin.md", "coeur-d-alene.md", "krakow.md", "new-york.md", "sao-paulo.md"]
    assert set(w.evidence()) == {"verified"} and "Galpão 9, upper floor" in w.read("pages/sao-paulo.md")
