"""Pages that a document's text lacks."""

import re

PICTURE_ONLY = "[This page is a picture. Any words in it are missing here.]\n"
_PAGE_THAT_IS_A_PICTURE = re.compile(rf"^\[Page (\d+)\]\n{re.escape(PICTURE_ONLY)}", re.M)


def pages_that_are_pictures(text: str) -> list[str]:
    return _PAGE_THAT_IS_A_PICTURE.findall(text)
