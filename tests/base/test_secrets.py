import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clew.base.secrets import MARK, find, mask

from support.fake_secrets import fakes, harmless
from support.world import FAKE_KEY

FAKES = fakes(random.Random(1))
CHOSEN = "Winter" + "2031!"


@pytest.mark.parametrize(("kind", "secret", "note"), FAKES, ids=[fake[0] for fake in FAKES])
def test_each_kind_is_masked_in_text_and_in_json(kind, secret, note):
    assert len(find(note)) == 1
    assert secret[-12:] not in mask(note)
    inside = json.loads(mask(json.dumps({"text": f"İ first\n{note}\nlast"})))["text"]
    assert secret[-12:] not in inside and inside.startswith("İ first\n") and inside.endswith("\nlast")


def test_hashes_and_uuids_are_ordinary():
    chance = random.Random(2)
    assert [line for _ in range(50) for line in harmless(chance) if find(line, wary=True)] == []


@pytest.mark.parametrize(
    "code",
    [
        "password = get_password()",
        "token: str",
        "API_KEY=your-key-here",
        "API_KEY=${OPENAI_API_KEY}",
        "DB_PASSWORD=$POSTGRES_PASSWORD",
        "postgres://user:password@localhost",
        "postgres://app:devpass1@db:5432/app",
        'f"postgres://{user}:{password}@{host}.example.com"',
        "https://x-access-token:${{ secrets.GITHUB_TOKEN }}@github.com/a/b",
        "secret = base64.b64decode(s3Key2)",
        "token = oauth2Client.v2AccessToken",
        'password = "Str0ngP@ssw0rd!"',
        'api_key = "test-key-0123456789abcdef"',
        "sk-ant-" + "x" * 40,
        "sk-ant-api03-your-anthropic-key-goes-here",
        "AKIA" + "IOSFODNN7EXAMPLE",
        "cache-key-" + "9fceb02d0ae598e95dc970b74767f193",
        "https://user:password1@git.acme.io",
        "task-management-system-with-a-long-name-2024",
        'if line == "-----BEGIN RSA PRIVATE KEY-----":\n    return parse_key(line)',
        '"registry-auth-token": "^5.0.2-beta.1"',
        "Culture=neutral, PublicKeyToken=b77a5c561934e089",
        "Authorization: Bearer <access-token-goes-here>",
        "private_key = /etc/ssl/private/k8s2x9.pem",
        f"password={MARK}",
    ],
)
def test_ordinary_code_raises_no_alarm(code):
    assert find(code) == []


def test_a_chosen_password_counts_only_in_notes():
    note = f"staging password: {CHOSEN}"
    assert find(note) == []
    assert mask(note, wary=True) == f"staging password: {MARK}"


def test_a_chosen_password_in_a_url_counts_where_it_guards_something():
    url = "postgres://admin:" + "SuperSecret71@{}/app"
    assert find(url.format("prod.acme.io")) and find(url.format("db.example.com"), wary=True)
    assert not find(url.format("db.example.com")) and not find(url.format("localhost"), wary=True)


def test_overlapping_rules_report_one_secret():
    assert [secret.kind for secret in find(f"ANTHROPIC_API_KEY={FAKE_KEY}")] == ["Anthropic key"]


PIECES = [*(note for _, _, note in FAKES), FAKE_KEY, MARK, "password=", "://a:", "@h.io", " ", "\n", '"', "9"]


@given(st.lists(st.sampled_from(PIECES), max_size=8), st.booleans())
def test_masking_leaves_nothing_to_find(pieces, wary):
    assert find(mask("".join(pieces), wary=wary), wary=wary) == []


@pytest.mark.parametrize("unit", ["a", "sk-", "eyJ-", "://a:", "token=", "-----BEGIN PRIVATE KEY-----  ", "Bearer "])
def test_one_endless_line_is_read_to_its_end(unit):
    assert mask(f"{unit * (200_000 // len(unit))} @ {FAKE_KEY}").endswith(f" @ {MARK}")


@pytest.mark.parametrize("command", ["curl -s -u admin:{} https://api.acme.io", "mysql -u root -p{} shop"])
def test_a_password_in_a_command(command):
    assert mask(command.format("Xk9fLq" + "2Zr8wB")) == command.format("[masked]")
    assert not any(find(command.format(value), wary=True) for value in ("$DB_PASSWORD", "<password>", "password", ""))
