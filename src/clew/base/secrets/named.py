"""Secrets that are recognised by the name beside them: `DB_PASSWORD=…`, `"apiKey": "…"`, `Authorization: Bearer …`."""

import re
from collections.abc import Iterator

from clew.base.secrets.values import Match, is_hex, is_placeholder, is_test_data, is_uuid, looks_generated

# Each word is looked for in lower-cased text, which is many times faster than one pattern that ignores case.
_WORDS = {
    "pass": "(?:word|wd|phrase)?",
    "pwd": "",
    "secret": "",
    "token": "",
    "key": "(?:_base)?",
    "credential": "s?",
}
_QUOTE = r"""\\?["'`]"""
_VALUE = r"""[^\s"'`\\]"""
_LONGEST = 300
_ASSIGNED_VALUE = (
    rf"(?:{_QUOTE}\]?|\*\*)?(?:: ?(?:str|string|&str)(?= ?=))?"
    rf"(?P<sign>[ \t]{{0,20}}(?::=|=>|[:=：])(?:\*\*)?[ \t]{{0,20}}| is:? | )(?P<quote>b?{_QUOTE})?"
    rf"(?=(?P<value>{_VALUE}{{8,{_LONGEST}}}+))"
)
_CREDENTIAL_KEY = r"(?:api|access|secret|private|auth|account|signing|encryption|master|license|app|service)[ _.-]?key"
_NOT_A_CREDENTIAL = r"public|publishable|page|next|continuation|cursor|csrf|xsrf|idempoten|cancel|sync|client_?token"
_HEADER = r"(?:Bearer|Basic) ([A-Za-z0-9._~+/-]{16,}+=*)"
# Programs that take a password with no name beside it.
_IN_COMMAND = {
    "curl ": r"""curl [^\n]{0,300}?(?<= )(?:-u ?|--user[ =])["']?[\w.@-]{1,80}:([^\s"'`]{8,200})""",
    "mysql": r"""mysql(?:dump|admin)? [^\n]{0,300}?(?<= )-p["']?([^\s"'`]{8,200})""",
}
_CODE = r"[&*!@$]?[A-Za-z_][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*(?:[(\[<].*)?"
_REFERENCE_OR_HASH = (
    r"\w+://|arn:|[~.]{0,2}/[a-z.]+/|sha\d+[-:]|0x|\$(?:2[aby]|argon2\w*|\d)\$|pbkdf2|ENC[\[(]|pk_|[\^~]?\d+\.\d"
)


def find(text: str, wary: bool) -> Iterator[Match]:
    # `str.lower` changes the length of a few characters, and with it every later position.
    lower = text.lower()
    if len(lower) != len(text):
        lower = text.replace("İ", "i").lower()
    for word, ending in _WORDS.items():
        if word in lower:
            yield from _assignments(text, re.finditer(word + ending + _ASSIGNED_VALUE, lower), wary)
    if "Bearer " in text or "Basic " in text:
        for match in re.finditer(_HEADER, text):
            if _is_key(match[1][:_LONGEST]) and not match[1].startswith("eyJ"):
                yield "authorization header", *match.span(1)
    for program, pattern in _IN_COMMAND.items():
        for match in re.finditer(pattern, text) if program in text else ():
            if kind := _kind_of_secret("password", match[1], True, wary):
                yield kind, *match.span(1)


def _assignments(text: str, matches: Iterator[re.Match[str]], wary: bool) -> Iterator[Match]:
    judged = 0
    for match in matches:
        if match.start() < judged:  # A name inside another's value is part of that value.
            continue
        start, value = match.start("value"), text[slice(*match.span("value"))]
        if value.isalpha() and len(value) < 16:  # Most matches are prose, and end here.
            continue
        name = re.split(r"[^\w .-]", text[max(match.start() - 30, 0) : match.start("sign")].rstrip("\"'`\\]*"))
        label = name[-2] if len(name) > 1 and name[-1].strip() in ("str", "string") else name[-1]
        if not match["quote"]:
            value = re.split(r"[;,]|&\w+=|</", value)[0].rstrip(".)]}")
        if match["sign"] == " " and not re.search(r"--[\w-]+$", label) and not (wary and match["quote"]):
            continue
        literal = bool(match["quote"]) or (match["sign"] == "=" and label.split(" ")[-1].isupper())
        judged = start + len(value)
        if kind := _kind_of_secret(label, value, literal, wary):
            if len(value) == _LONGEST and (rest := re.compile(f"{_VALUE}+").match(text, judged)):
                judged = rest.end()
            yield kind, start, judged


def _kind_of_secret(label: str, value: str, literal: bool, wary: bool) -> str | None:
    """The kind of secret that this value is, or None. `literal` says that it is quoted, and so is not code."""
    name = " ".join(label.lower().split()[-2:])
    if len(value) < 8 or not value.isascii() or re.match(_REFERENCE_OR_HASH, value) or is_placeholder(value):
        return None
    if not literal and re.search(r"[.(\[<:]", value) and re.fullmatch(_CODE, value):
        return None
    if re.search(r"(?:password|passwd|passphrase|[_.-]pass|[_.-]pwd|^pwd)$", name):
        return "password" if _is_password(value, wary) else None
    if re.search(_NOT_A_CREDENTIAL, name) or name.endswith(("pass", "pwd")):
        return None
    if name.endswith(("key", "key_base")) and not re.search(_CREDENTIAL_KEY, name):
        return None
    if name.endswith("token") and (is_hex(value) or is_uuid(value)):
        # Many things that are not credentials are called a token, and hashes and UUIDs are ordinary values.
        sure = label.split(" ")[-1].isupper() or re.search(r"(?:api|auth|access|refresh|bot|secret).?token", name)
        return "token" if sure and _is_key(value) else None
    return ("token" if name.endswith("token") else "key") if _is_key(value) else None


def _is_key(value: str) -> bool:
    return len(value) >= 16 and not is_placeholder(value) and not is_test_data(value) and looks_generated(value)


def _is_password(value: str, wary: bool) -> bool:
    if wary:
        mixed = re.search(r"[A-Za-z]", value) and re.search(r"\d|[!@#%^&*]", value)
        return looks_generated(value) or bool(mixed and not re.search(r"(?i)test|fake|mock|^\w+_\w+$|^\w+-\d+$", value))
    spelled = value.lower().translate(str.maketrans("013457@$", "oieastas"))
    if re.search(r"pass|secret|secure|strong|admin|wrong|valid", spelled) or is_test_data(value):
        return False
    return len(value) >= 10 and looks_generated(value)
