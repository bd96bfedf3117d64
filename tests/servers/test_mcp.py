import asyncio
import json
from importlib.util import find_spec

import pytest

from support.world import CLEW, FAKE_KEY, boxes, plan, require


def talk(w, calls):
    """What a real client gets for each call, and the names of the tools on offer. `sh` runs between calls."""
    require(find_spec("mcp"), "the `mcp` extra is not installed")
    from mcp import Client, StdioServerParameters

    async def session():
        env = w.env | {"CLEW_EMBEDDING_MODEL": str(w.side)}  # No model there, so nothing is downloaded.
        async with Client(StdioServerParameters(command=CLEW, args=["mcp"], cwd=w.repo, env=env)) as client:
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


def test_a_client_works_through_a_plan(w):
    w.setup(plan(boxes(1)))
    attempt = [("next", {}), ("sh", "mkdir -p out; echo $([ -e out/t1 ] && echo ok) > out/t1"), ("done", {})]
    results, _ = talk(w, [("done", {}), *attempt, *attempt, ("status", {}), ("next", {})])
    assert [result.is_error for result in results] == [True] + [False] * 6
    early, prompt, failed, _, passed, status, finished = (result.content[0].text for result in results)
    assert "No action is under way" in early and "Create out/t1" in prompt and "grep -qx ok" in failed
    assert failed.endswith("CONTINUE") and "verified" in passed and finished.endswith("TASK_COMPLETE")
    assert json.loads(status)["actions"][0]["state"] == "done" and w.clean()
