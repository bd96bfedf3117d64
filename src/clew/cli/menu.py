"""The list of commands. It imports nothing, not even click, so that `clew --help` is instant."""

SECTIONS = {
    "Start": {
        "demo": "Watch a small job run, with no account.",
        "init": "Write a starter plan to fill in.",
        "plan": "Have an agent draft a plan.",
        "import": "Convert another tool's task file to a plan.",
        "lint": "Find mistakes and risks in a plan.",
        "doctor": "Check git, the plan and the agents.",
        "completion": "Print the script for tab completion.",
    },
    "Run": {
        "run": "Work through a plan, one fresh agent for each action.",
        "loop": "Repeat one prompt until a verifier passes.",
        "next": "Print the next action's prompt, to do it yourself.",
        "done": "Judge and commit the action that `next` gave out.",
        "compare": "Measure the loop against one long session.",
        "schedule": "Print a cron line, systemd timer or GitHub workflow.",
        "worker": "Do attempts for a run on another machine.",
    },
    "Steer": {
        "tell": "Answer a question, or leave a note for the agents.",
        "approve": "Approve an action or phase, or pass a human check.",
        "edit": "Edit the plan in your editor, even during a run.",
        "stop": "End the run after its current iteration.",
        "undo": "Revert an iteration, and reopen its box.",
    },
    "See": {
        "status": "Show where a plan stands.",
        "log": "List the iterations, or show one in full.",
        "report": "Report what was done, and on what evidence.",
        "board": "Watch and steer every plan from a browser.",
    },
    "Remember": {
        "memory": "Keep what the project knows, for any agent.",
        "audit": "Propose rules from what recurs in the history.",
        "rules": "List, add, activate and retire rules.",
        "insights": "Decide what one workstream should know from another.",
        "setup": "Give an agent's everyday sessions the project's memory.",
        "mcp": "Serve the memory and the plan over MCP.",
    },
    "For Verify lines": {"check": "Check a document, with no shell script."},
}


def help_text() -> str:
    lines = [
        "Usage: clew [OPTIONS] COMMAND [ARGS]...",
        "",
        "  Finish a job too long for any agent's context: one markdown plan, and a",
        "  fresh agent for each action.",
    ]
    options = {"--version": "Show the version.", "-h, --help": "Show this. After a command, show its own help."}
    for title, entries in (SECTIONS | {"Options": options}).items():
        lines += ["", f"{title}:", *(f"  {name:<11} {summary}" for name, summary in entries.items())]
    return "\n".join(lines)
