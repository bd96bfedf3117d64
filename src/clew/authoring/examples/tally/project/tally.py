"""Count the words in a text."""

import re
from collections import Counter


def words(text):
    return re.findall(r"[A-Za-z]+", text)


def tally(text):
    return Counter(words(text))
