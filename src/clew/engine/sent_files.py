"""Changes to rules, insights and the memory that a person sends during a run, whatever its job."""

from clew.base.errors import ClewError
from clew.base.text import one_line
from clew.engine import inbox
from clew.engine.committing.own_files import OwnFiles
from clew.engine.context import RunContext
from clew.memory import Memory
from clew.memory.changes import change_memory


def commit_sent_files(context: RunContext, message: inbox.Message) -> str:
    """Returns what to tell the person."""
    workspace, said = context.workspace, "The memory is unchanged."
    with workspace.in_flight():
        workspace.tidy("Something outside the run")
        if entry := message.get("entry"):
            try:
                memory = Memory(workspace.root / entry.get("folder", ""), agent=entry.get("as", ""))
                said = change_memory(memory, entry)
            except ClewError as error:
                context.emit("warning", f"The memory could not take “{one_line(entry['text'], 400)}”. {error}")
            workspace.collect()
        files = {path: inbox.unpack(text) for path, text in message["files"].items()}
        context.committer.commit(OwnFiles(files), message["subject"], "", {"Event": "settings"})
    return f"{message['subject']}." if files or not entry else said
