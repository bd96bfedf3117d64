"""Secrets that are recognised by their own form: providers' tokens, private keys and passwords in URLs."""

import re
from collections.abc import Iterator
from functools import cache

from clew.base.secrets.values import Match, is_placeholder, is_test_data, looks_generated

_ALNUM, _URLSAFE = "[A-Za-z0-9]", "[A-Za-z0-9_-]"

# Kind, literal prefix, and the rest. A repeat that something must follow is bounded, to keep the time linear.
_TOKENS = (
    ("Anthropic key", "sk-ant-", f"{_URLSAFE}{{20,}}"),
    ("OpenRouter key", "sk-or-", f"{_URLSAFE}{{32,}}"),
    ("OpenAI key", "sk-", f"(?:(?:proj|svcacct|admin|None)-{_URLSAFE}{{20,}}|{_ALNUM}{{32,}})"),
    ("Stripe key", "sk_", f"(?:live|test)_{_ALNUM}{{20,}}"),
    ("Stripe key", "rk_", f"(?:live|test)_{_ALNUM}{{20,}}"),
    ("Stripe webhook secret", "whsec_", "[A-Za-z0-9+/]{24,}"),
    ("AWS access key", "AKIA", f"[A-Z0-9]{{16}}(?!{_ALNUM})"),
    ("AWS access key", "ASIA", f"[A-Z0-9]{{16}}(?!{_ALNUM})"),
    ("GitHub token", "gh", f"[pousr]_{_ALNUM}{{30,}}"),
    ("GitHub token", "github_pat_", r"\w{40,}"),
    ("GitLab token", "gl", f"(?:pat|rt|dt|ptt)-{_URLSAFE}{{20,}}"),
    ("Slack token", "xox", f"[abeprs]-{_URLSAFE}{{20,}}"),
    ("Slack token", "xapp-", rf"\d-{_URLSAFE}{{20,}}"),
    ("Slack webhook", "hooks.slack.com/", r"(?:services|workflows|triggers)/[A-Za-z0-9/]{30,}"),
    ("Discord webhook", "discord", rf"(?:app)?\.com/api/webhooks/\d{{10,22}}/{_URLSAFE}{{40,}}"),
    ("Google API key", "AIza", f"{_URLSAFE}{{35}}(?![A-Za-z0-9+/])"),
    ("Google OAuth secret", "GOCSPX-", f"{_URLSAFE}{{24,}}"),
    ("Google access token", "ya29.", f"{_URLSAFE}{{30,}}"),
    ("Hugging Face token", "hf_", f"{_ALNUM}{{30,}}"),
    ("npm token", "npm_", f"{_ALNUM}{{32,}}"),
    ("PyPI token", "pypi-", f"AgE{_URLSAFE}{{40,}}"),
    ("RubyGems key", "rubygems_", "[0-9a-f]{48,}"),
    ("Docker token", "dckr_pat_", f"{_URLSAFE}{{24,}}"),
    ("SendGrid key", "SG.", rf"{_URLSAFE}{{16,32}}\.{_URLSAFE}{{30,}}"),
    ("Mailgun key", "key-", f"(?<![_-]key-)[0-9a-f]{{32}}(?!{_ALNUM})"),
    ("Twilio key", "SK", f"[0-9a-f]{{32}}(?!{_ALNUM})"),
    ("DigitalOcean token", "do", "[opr]_v1_[0-9a-f]{60,}"),
    ("Shopify token", "shp", "(?:at|ca|pa|ss)_[0-9a-fA-F]{32,}"),
    ("Square token", "sq0", f"(?:atp|csp)-{_URLSAFE}{{22,}}"),
    ("Databricks token", "dapi", "[0-9a-f]{32,}"),
    ("Vault token", "hvs.", f"{_URLSAFE}{{24,}}"),
    ("Doppler token", "dp.", rf"(?:pt|st|sa)\.{_ALNUM}{{40,}}"),
    ("Groq key", "gsk_", f"{_ALNUM}{{40,}}"),
    ("xAI key", "xai-", f"{_ALNUM}{{40,}}"),
    ("Perplexity key", "pplx-", f"{_ALNUM}{{40,}}"),
    ("Replicate token", "r8_", f"{_ALNUM}{{36,}}"),
    ("Linear key", "lin_api_", f"{_ALNUM}{{32,}}"),
    ("Notion token", "ntn_", f"{_ALNUM}{{40,}}"),
    ("Supabase key", "sb", f"(?:p_[0-9a-f]{{40,}}|_secret_{_URLSAFE}{{24,}})"),
    ("Sentry token", "sntry", "[su]_[A-Za-z0-9+/=_]{40,}"),
    ("Grafana token", "glsa_", r"\w{32,}"),
    ("Postman key", "PMAK-", "[0-9a-f-]{50,}"),
    ("Atlassian token", "ATATT3", "[A-Za-z0-9_=-]{40,}"),
    ("Tailscale key", "tskey-", f"{_URLSAFE}{{24,}}"),
    ("Brevo key", "xkeysib-", f"{_URLSAFE}{{60,}}"),
    ("age key", "AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    # The payload that is left out is the `"sub": "1234567890"` of every tutorial.
    (
        "JSON web token",
        "eyJ",
        rf"{_URLSAFE}{{8,400}}+\.(?!eyJzdWIiOiIxMjM0NTY3ODkw)eyJ{_URLSAFE}{{8,8000}}+\.{_URLSAFE}{{16,}}",
    ),
)
_TELEGRAM = rf":(?<=\d{{8}}:)AA{_URLSAFE}{{32,}}"

# Between the lines of a key: white space, escaped line ends, and what quotes or comments them in source code.
_GAP = r"""(?:\\{1,4}[nr]|\\{0,4}["']|[\s,>#*+]){0,80}"""
_PRIVATE_KEY = (
    rf"-----BEGIN [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_GAP}+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}+){{0,4}}"
    rf"(?P<body>(?:{_GAP}+[A-Za-z0-9+/=]{{16,}}+)++)"
    rf"(?:(?:{_GAP}+[A-Za-z0-9+/=]{{1,15}}+){{0,2}}{_GAP}+-----END [A-Z0-9 ]{{1,50}}-----)?"
)
_URL = r"""://(?P<user>[^\s:/@"'`\\]{0,100}+):(?P<password>[^\s/"'`\\]{1,200})@(?P<host>[\w.-]{1,200})"""
_LOCAL_HOST = r"(?i)[^.]+|127\..*|0\.0\.0\.0|host\.docker\.internal|.*\.(?:local|localhost|test|invalid)"
_USUAL_PASSWORD = r"p(?:a|@|%40)ss(?:w0rd)?|pwd|secret|s3cret|token|key|admin|user|root|guest|postgres|mysql|hunter2"


def find(text: str, wary: bool) -> Iterator[Match]:
    for kind, prefix, rest in _TOKENS:
        if prefix in text:
            matches = _token(prefix, rest).finditer(text)
            yield from ((kind, *match.span()) for match in matches if _is_real(match[0][len(prefix) :]))
    if ":AA" in text:
        matches = re.finditer(_TELEGRAM, text)
        yield from (("Telegram token", m.start() + 1, m.end()) for m in matches if _is_real(m[0][1:]))
    if "PRIVATE KEY" in text:
        matches = re.finditer(_PRIVATE_KEY, text)
        yield from (("private key", *match.span()) for match in matches if _is_real(match["body"][:200]))
    if "://" in text and "@" in text:
        matches = re.finditer(_URL, text)
        yield from (("password in a URL", *match.span("password")) for match in matches if _is_password(match, wary))


@cache
def _token(prefix: str, rest: str) -> re.Pattern[str]:
    """The pattern for a token. Its prefix comes first, so that `re` can skip to it, and must start a word."""
    start = re.escape(prefix)
    return re.compile(rf"{start}(?:(?<![A-Za-z0-9]{start})|(?<=\\[nrt]{start})|(?<=%3D{start})){rest}", re.ASCII)


def _is_real(body: str) -> bool:
    body = body[:300]
    unlike_a_name = r"(?=.{0,19}\d)[A-Za-z0-9]{16}|^[A-Z]{16}$|[a-z][A-Z]{2}|\d[A-Z][a-z]"
    return not is_placeholder(body) and bool(re.search(unlike_a_name, body) or looks_generated(body))


def _is_password(url: re.Match[str], wary: bool) -> bool:
    password = url["password"]
    if len(password) < 6 or password == url["user"] or is_placeholder(password) or is_test_data(password):
        return False
    if re.search(r"^\d+,|^[a-z_]*1234?$", password):  # A port in a list of hosts, or a made-up `key_1234`.
        return False
    plain = re.sub(r"%[0-9A-Fa-f]{2}", "-", password)
    if looks_generated(plain) and (len(plain) >= 10 or not re.search(f"(?i){_USUAL_PASSWORD}", password)):
        return True
    # A password that a person chose counts only for a real host: `app:devpass1@db` comes from a compose file.
    chosen = re.search(r"[A-Za-z]", plain) and re.search(r"[\d!#^&*]", plain)
    if not chosen or re.fullmatch(_LOCAL_HOST, url["host"]):
        return False
    if wary or not re.search(r"(?i)example|host|domain|server", url["host"]):
        return not re.fullmatch(rf"(?i)(?:my)?(?:{_USUAL_PASSWORD})(?:word)?[\d!]{{0,3}}", password)
    return not re.search(f"(?i){_USUAL_PASSWORD}", password)
