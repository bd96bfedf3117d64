import pytest

from support.world import boxes, plan


@pytest.mark.quick
def test_only_the_board_and_urls_need_an_extra(w):
    absent = "import sys; sys.modules.update(starlette=None, uvicorn=None, apprise=None)"
    (w.side / "sitecustomize.py").write_text(absent)
    w.env |= {"PYTHONPATH": str(w.side), "CLEW_NOTIFY": "json://127.0.0.1:1/HUSH"}
    w.setup(plan(boxes(1)))
    ran = w.run().exits(0)
    assert ran.out.index("needs the `notify` extra") < ran.out.index("Create out/t1")
    assert "HUSH" not in ran.text
    assert "needs the `board` extra" in w.clew("board").exits(2).err
    w.clew("report", "--html", "report.html").exits(0)
    assert "<svg" in w.read("report.html")
