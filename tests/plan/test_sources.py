import pytest

from clew.repo import sources


def test_a_line_counts_once_for_each_started_200_bytes():
    assert [sources.line_count(text) for text in ("", "\n", "a" * 200 + "\r\n", "a" * 201, "数" * 67)] == [
        0,
        1,
        1,
        2,
        2,
    ]
    assert list(map(sources.strategy_for, (2_999, 3_000, 6_000, 6_001))) == [
        "direct",
        "extract",
        "extract",
        "map-reduce",
    ]


@pytest.mark.parametrize("text", ["a\n" * 3_000, "a\r\n" * 8_997, "数" * 900_000, "word " * 300_000], ids=range(4))
def test_chunks_fit_and_join_up(text):
    chunks = sources.chunks(text)
    assert "".join(chunks) == text and all(0 < sources.line_count(chunk) < sources.DIRECT_LINES for chunk in chunks)


def test_a_source_with_no_text_is_told_apart(tmp_path):
    files = {"scan": b"%PDF-1.7", "image": b"\x89PNG\0", "old": "café".encode("cp1252"), "wide": "a".encode("utf-16")}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    assert [source.has_text for source in sources.measure(tmp_path, files, ["*"])] == [False, False, False, True]
    problems = {source.path: source.problem for source in sources.measure(tmp_path, files, ["*"])}
    assert problems["old"].startswith("old:1: this is not valid UTF-8 text (byte 0xe9).") and not problems["wide"]
    assert "image has no text" in problems["image"]


def test_text_with_a_few_zero_bytes_is_text(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"The policy applies to each release.\0\n" * 3)
    assert sources.read(tmp_path / "a.txt") == "The policy applies to each release.\n" * 3
