"""Telling a real credential from a name, a word or a placeholder."""

import re

MARK = "[masked]"

Match = tuple[str, int, int]
"""A kind of secret, and where it starts and ends."""

# Patterns here are strings, which `re` compiles on first use: most texts never need them.
_PLACEHOLDER = r"(?i)example|your|dummy|placeholder|redacted|change.?me|replace|x{5}|\.\.\.|…|\*\*\*|\[masked"
_TEST_DATA = r"(?i)test|fake|mock|sample|invalid|insecure|12345|abcde|qwerty|deadbeef|foobar|0{8}"
_TEMPLATE = r"^[$%<{\[(@~]\W?[A-Za-z_-]{3,}\d?(?:\W|$)|\$\{|\$\(|\{\{|#\{|%\(|<%|\{\w*\}|<[\w-]+>"
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_PRONOUNCEABLE = r"(?i)(?!.*[^aeiouy]{5})(?=.*[aeiouy])[a-z]{3,}"


def is_placeholder(value: str) -> bool:
    """Whether this only marks where a credential would go, as `your-key-here`, `xxxxxxxx` and `${TOKEN}` do."""
    return len(set(value[-16:])) < 4 or bool(re.search(_PLACEHOLDER, value) or re.search(_TEMPLATE, value))


def is_test_data(value: str) -> bool:
    return bool(re.search(_TEST_DATA, value))


def is_hex(value: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]+|[0-9A-F]+", value)) and not value.isdigit() and not value.isalpha()


def is_uuid(value: str) -> bool:
    return len(value) == 36 and value.count("-") == 4 and is_hex(value.replace("-", ""))


def looks_generated(value: str) -> bool:
    """Whether these characters look random. Names and phrases are mostly made of pieces that can be pronounced."""
    pieces = re.findall(_PIECE, value[:200])
    letters = sum(map(len, pieces))
    if is_hex(value):
        return True
    if len(pieces) < 4 or (value.islower() and not re.search(r"\d[a-z]", value)):
        return False
    words = [piece for piece in pieces if re.fullmatch(_PRONOUNCEABLE, piece) and _vowel_share(piece) >= 0.2]
    share = sum(map(len, words)) / letters
    joins = len(re.findall(r"[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]", value[:200]))
    return joins >= 3 and share < (0.6 if re.search(r"\d[A-Za-z]", value) else 0.4)


def _vowel_share(word: str) -> float:
    return sum(letter in "aeiouy" for letter in word.lower()) / len(word)
