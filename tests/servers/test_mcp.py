import asyncio
import json
from importlib.util import find_spec

import pytest

from support.world import CLEW, FAKE_KEY, boxes, plan, require


def talk(w, calls, folder=None):
    """What a real client gets for each call, and the names of the tools on offer. `sh` runs between calls."""
    require(find_spec("mcp"), "the `mcp` extra is not installed")
    from mcp import Client, StdioServerParameters

    async def session():
        env = w.env | {"CLEW_EMBEDDING_MODEL": str(w.side)}  # No model there, so nothing is downloaded.
        async with Client(StdioServerParameters(command=CLEW, args=["mcp"], cwd=folder or w.repo, env=env)) as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            results = []
            for name, arguments in calls:
                if name == "sh":
                    w.sh(arguments)
                else:
                    results.append(await client.call_tool(name, arguments))
            return results, names

    return asyncio.run(session())


@pytest.mark.quick
def test_a_client_calls_the_memorys_tools(w):
    calls = [
        ("brief", {}),
        ("add", {"kind": "decision", "text": "Mail goes through Postbox"}),
        ("add", {"kind": "fact", "text": FAKE_KEY}),
        ("brief", {"task": "mail", "budget": 200}),
        ("search", {"query": "mail"}),
    ]
    results, names = talk(w, calls)
    assert names == {"brief", "add", "search", "status", "next", "done"}
    assert [result.is_error for result in results] == [True, False, True, False, False]
    empty, added, refused, briefing, hit = (result.content[0].text for result in results)
    assert "clew memory init" in empty and "MEMORY.md" in added and "secret" in refused and FAKE_KEY not in refused
    assert "Postbox" in briefing and json.loads(hit)["path"] == "MEMORY.md"


@pytest.mark.parametrize("is_filled_in", [True, False])
def test_the_server_that_is_set_up_for_cursor_finds_its_project(w, is_filled_in):
    w.setup(plan(boxes(1)))
    w.clew("setup", "cursor").exits(0)
    variables = json.loads(w.read(".cursor/mcp.json"))["mcpServers"]["clew"]["env"]
    w.env |= {
        name: value.replace("${workspaceFolder}", str(w.repo)) if is_filled_in else value
        for name, value in variables.items()
    }
    [status], _ = talk(w, [("status", {})], w.home if is_filled_in else w.repo)
    assert "Create out/t1" in status.content[0].text


def test_a_client_works_through_a_plan(w):
    w.setup(plan(boxes(1)))
    attempt = [("next", {}), ("sh", "mkdir -p out; echo $([ -e out/t1 ] && echo ok) > out/t1"), ("done", {})]
    results, _ = talk(w, [("done", {}), *attempt, *attempt, ("status", {}), ("next", {})])
    assert [result.is_error for result in results] == [True] + [False] * 6
    early, prompt, failed, _, passed, status, finished = (result.content[0].text for result in results)
    assert "No action is under way" in early and "Create out/t1" in prompt and "grep -qx ok" in failed
    assert failed.endswith("CONTINUE") and "verified" in passed and finished.endswith("TASK_COMPLETE")
    assert json.loads(status)["actions"][0]["state"] == "done" and w.clean()
