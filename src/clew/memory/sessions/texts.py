"""What `clew setup` tells an agent."""

INSTRUCTIONS = """\
## Project memory

This project keeps a memory that outlasts your context.

- If no briefing has been shown to you, run `clew memory brief --for "your task"` before you start.
- Before you decide or debug something that may have come up before, run `clew memory search "a few words"`.
- Record what the next agent will need with `clew memory add --kind KIND "one sentence"`. The `clew-memory` skill
  says what to keep. Never edit a log or save a secret.
- If your prompt says that your report is filed for you, skip all of this."""

SKILL = """\
---
name: clew-memory
description: >-
  Read and keep this project's memory. Use it when starting or finishing a piece of work, when asked to remember
  something or what happened earlier, after a correction from the user, a decision or a failed approach, and when a
  note proves wrong.
---
# Project memory

The next agent starts with an empty context and knows only what is written down. clew dates, files and caps each
entry, so use its commands (or the `clew` MCP tools of the same names) and do not write logs by hand.

## Recall

- `clew memory brief --for "TASK"`: constraints, blockers, the latest work, and older notes that match the task.
- `clew memory search "WORDS"`: everything, archives included. Name a date to find that day's log.
- `clew memory why "WORDS"`: the commit that taught an entry.

A note says what was true when it was written. Check one marked `[stale: …]` against the code before you rely on it.
Where the code and a note disagree, the code is right: correct the note.

## Record

Write it when it happens, since the context may be gone later: `clew memory add --kind KIND "TEXT"`.

| When | Kind | Include |
|---|---|---|
| You finish or stop a piece of work | `log` | `The task. Result: … Next: …` |
| The user corrects you, or says how they like things | `preference` | their reason |
| Something must always hold | `constraint` | what breaks otherwise |
| A choice is made | `decision` | why, and what was turned down |
| Something surprised you | `lesson` | what to do instead |
| An approach failed | `dead-end` | why, so that nobody tries it again |
| You cannot go on | `blocker` | who or what can lift it |
| The work has moved on | `state` | start with `Next:` for the next action |
| You worked out a command | `tool` | the exact command, in backticks |
| You learned how the project is | `fact`, `architecture`, `convention`, `entity` | paths, in backticks |

One entry is one sentence that makes sense without this conversation. Leave out what the code or git shows at a
glance, guesses, transcripts and pasted code. Name a credential's variable, never its value. Add `--personal` to a
preference that is about the user and not about this project.

## Correct

- Something changed: add the new entry with `--replaces "words of the old one"`.
- Something no longer holds, such as a blocker: `clew memory resolve "words of it"`.
- A stale entry is still true: `clew memory confirm "words of it"`.
- If `add` says that your entry may contradict another, and it does, run the command that it prints.
- After moving or deleting files, run `clew memory check` and fix what it reports.
"""

NOTE_REQUEST = (
    "Files changed in this session and the project's memory did not. Leave a note for the next agent: "
    'run `clew memory add --kind log "The task. Result: … Next: …"`, and add any decision, lesson or '
    "dead end under its own kind. If nothing is worth keeping, just finish. You will not be asked again."
)

# OpenCode has plugins where the others have hooks. PROGRAM is replaced with clew's command.
OPENCODE_PLUGIN = """\
// Written by `clew setup opencode`, and removed by `clew setup opencode --remove`.
import { spawnSync } from "node:child_process"

export const ClewMemory = async ({ client, directory }) => {
  const hook = (event, session) => {
    try {
      const options = { cwd: directory, input: JSON.stringify({ session_id: session }), timeout: 20000 }
      return JSON.parse(spawnSync(PROGRAM, ["memory", "hook", event], options).stdout)
    } catch {
      return {}
    }
  }
  // One briefing for each session, so that its prompts start alike; a new one after compaction.
  const briefings = new Map()
  const interrupted = new Set()
  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!briefings.has(sessionID)) briefings.set(sessionID, hook("start", sessionID).hookSpecificOutput)
      const briefing = briefings.get(sessionID)?.additionalContext
      if (briefing) system.push(briefing)
    },
    event: async ({ event }) => {
      const id = event.properties?.sessionID
      if (event.type === "session.compacted") briefings.delete(id)
      if (event.type === "session.error") interrupted.add(id)
      if (event.type !== "session.idle" || interrupted.delete(id)) return
      try {
        if ((await client.session.get({ path: { id } })).data?.parentID) return
        const text = hook("stop", id).reason
        if (text) await client.session.prompt({ path: { id }, body: { parts: [{ type: "text", text }] } })
      } catch {}
    },
  }
}
"""
