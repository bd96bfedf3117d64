"""Connecting to Temporal. All but the address comes from Temporal's own variables and `temporal.toml`."""

import asyncio
import logging
import os
import re
import socket
from functools import cache

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError

from clew.base.errors import ClewError, describe
from clew.base.secrets import mask
from clew.base.text import one_line
from clew.engine.processes import TEMPORAL_KEYS

BUILD = "clew"
"""Without a name for the build, the SDK makes one by reading every module that is loaded."""
_CONNECT_SECONDS = 20
_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\]):\d{1,5}")
_CAUSES = {
    "InvalidContentType": "it does not speak TLS, which an API key or a TLS setting has turned on. "
    "Set TEMPORAL_TLS=false.",
    "UnknownIssuer": "this machine does not trust whoever signed its certificate. "
    "Set TEMPORAL_TLS_SERVER_CA_CERT_PATH.",
    "NotValidForName": "its certificate is for another name. Set TEMPORAL_TLS_SERVER_NAME to that.",
    "InvalidCertificate(Expired": "its certificate has expired.",
    "KeyMismatch": "the client key does not belong to the client certificate.",
    "PrivateKeyParseError": "the client key is not a private key in PEM.",
}
"""By a word in the SDK's error."""
_HUNG_UP = "it hung up. It may want TLS (TEMPORAL_TLS=true) or a client certificate that it trusts."


def identity() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def settings(address: str) -> ClientConnectConfig:
    if not _ADDRESS.fullmatch(address):
        raise ClewError("--temporal needs a host and a port, and nothing else.", "For example: 127.0.0.1:7233")
    try:
        found = ClientConfig.load_client_connect_config()
    except (RuntimeError, ValueError, OSError) as error:
        # A complaint quotes the line of TOML or the variable's value, which may be the key.
        why = describe(error) if isinstance(error, OSError) else mask(re.split(r'\n|: "', str(error))[0])
        fix = "Check the TEMPORAL_* variables and temporal.toml."
        raise ClewError(f"Temporal's settings cannot be read: {why}", fix) from None
    found["target_host"] = address
    return found


def hide_credentials() -> None:
    """Whoever has these can order other workers about, so no agent or check inherits them."""
    for name in [name for name in os.environ if name.startswith(TEMPORAL_KEYS)]:
        del os.environ[name]


async def connect(found: ClientConnectConfig) -> Client:
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            client = await Client.connect(**found, identity=identity(), runtime=_quiet_runtime())
            await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
    except (RuntimeError, ValueError, RPCError, TimeoutError) as error:
        fix = "Check the address, and the TEMPORAL_* variables. For a server on this machine: temporal server start-dev"
        why = _HUNG_UP if re.search(r"Transport, hyper::Error|h2 protocol error", str(error)) else brief(error)
        raise ClewError(f"Cannot use the Temporal server at {found['target_host']}: {why}", fix) from None
    return client


def brief(error: BaseException) -> str:
    """The SDK nests its causes as Rust prints them. The innermost message says the most."""
    if known := next((cause for word, cause in _CAUSES.items() if word in str(error)), None):
        return known
    quoted = re.findall(r'message: "([^"]+)"', str(error))
    return one_line(mask(quoted[-1] if quoted else str(error)), 300) or "it does not answer"


@cache
def _quiet_runtime() -> Runtime:
    """clew says what went wrong in its own events. The SDK's log would break into the live view, and into `--json`."""
    logging.getLogger("temporalio").addHandler(logging.NullHandler())
    return Runtime(telemetry=TelemetryConfig(logging=None))
