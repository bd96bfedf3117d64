"""Random strings in the shape of credentials, and of things that only look like them. None was ever issued."""

import string
import uuid

ALNUM = string.ascii_letters + string.digits
URL_SAFE, BASE64, HEX = ALNUM + "-_", ALNUM + "+/", "0123456789abcdef"


def fakes(chance):
    """One of each of 15 kinds: its name, the secret, and a note that holds it."""

    def some(alphabet, length):
        return "".join(chance.choices(alphabet, k=length))

    prose = chance.choice(("deploy with {} for now", "use `{}`", '{{"value": "{}"}}', "({})"))
    pem = "-----BEGIN RSA PRIVATE" + " KEY-----\n{}\n-----END RSA PRIVATE KEY-----"
    kinds = {
        "anthropic": ("sk-ant-api03-" + some(URL_SAFE, 93) + "AA", prose),
        "openai": ("sk-proj-" + some(URL_SAFE, 100), prose),
        "github": ("ghp_" + some(ALNUM, 36), prose),
        "gitlab": ("glpat-" + some(URL_SAFE, 20), prose),
        "aws id": ("AKIA" + some(string.ascii_uppercase + "234567", 16), prose),
        "aws secret": (some(BASE64, 40), "aws_secret_access_key = {}"),
        "slack": (f"xoxb-{some(string.digits, 12)}-{some(string.digits, 12)}-{some(ALNUM, 24)}", prose),
        "stripe": ("sk_live_" + some(ALNUM, 24), prose),
        "google": ("AIza" + some(URL_SAFE, 35), prose),
        "jwt": (f"eyJ{some(URL_SAFE, 33)}.eyJ{some(URL_SAFE, 60)}.{some(URL_SAFE, 43)}", prose),
        "private key": ("\n".join(some(BASE64, 64) for _ in range(4)), pem),
        "url": (some(ALNUM, 14), "postgres://app:{}@db.internal.net:5432/app"),
        "password": (some(ALNUM, 16), chance.choice(("DB_PASSWORD={}", 'password: "{}"', "the password is {}"))),
        "api key": (some(HEX, 32), chance.choice(("export MAPS_API_KEY={}", '"apiKey": "{}"'))),
        "bearer": (some(ALNUM, 40), 'curl -H "Authorization: Bearer {}"'),
    }
    return [(kind, secret, note.format(secret)) for kind, (secret, note) in kinds.items()]


def harmless(chance):
    identifier = uuid.UUID(int=chance.getrandbits(128), version=4)
    return [
        f"fixed in commit {chance.randbytes(20).hex()}",
        f"cache key: {chance.randbytes(20).hex()}",
        f"image@sha256:{chance.randbytes(32).hex()}",
        f"md5 = {chance.randbytes(16).hex()}",
        f"request id {identifier}",
        f"idempotency token: {identifier}",
        f'"integrity": "sha512-{"".join(chance.choices(BASE64, k=86))}=="',
    ]
