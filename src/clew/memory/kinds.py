"""The kinds of memory entry, and the words in people's own headings and labels that indicate each kind."""

import re
from functools import lru_cache

KINDS = (
    "log",
    "state",
    "fact",
    "architecture",
    "decision",
    "lesson",
    "dead-end",
    "blocker",
    "constraint",
    "convention",
    "preference",
    "tool",
    "entity",
)
"""The kinds that can be added.

Existing notes may also be `project`, `next`, `progress`, `session`, `file` or `note`.
"""

OF_THE_MOMENT = ("state", "next", "blocker", "progress", "log", "session")
"""The kinds that describe one moment, such as the current state, rather than something lasting."""

TAUGHT = ("decision", "dead-end", "lesson")
"""The kinds that an agent's report can add."""

HEADINGS = {
    "project": "Project",
    "state": "Current state",
    "next": "Next action",
    "fact": "Facts",
    "architecture": "Architecture",
    "decision": "Decisions",
    "lesson": "Lessons",
    "dead-end": "Dead ends",
    "blocker": "Blockers",
    "constraint": "Constraints",
    "convention": "Conventions",
    "preference": "Preferences",
    "tool": "Commands",
    "entity": "Entities",
    "log": "Log",
    "session": "Sessions",
    "file": "Files",
}
"""The heading under which clew files each kind."""

# The first row that matches wins. A phrase matches from the start of a word, and `$` ends the heading.
_WORDS = (
    ("progress", "resolved|completed|done $|what works|recent change|changelog|history|concluído|已完成|已解决|変更点"),
    ("dead-end", "dead end|failed attempt|failed approach|did not work|didn t work|死路"),
    ("blocker", "blocker|blocked|blocking issue|waiting for|waiting on|impediment|bloque|阻塞|ブロッカー|блокер"),
    ("constraint", "constraint|hard rule|non negotiable|red line|restriç|restricci|约束|約束|制約|ограничен"),
    ("next", "next|todo|to do $|what s left|open thread|pending|próximo|下一步|待办|次の|следующ"),
    ("decision", "decision|decisõ|decisiones|决策|決策|決定|решени"),
    ("lesson", "lesson|learning|gotcha|pitfall|known issue|correction|教训|经验|教訓|уроки"),
    ("preference", "preference|preferência|偏好|好み|предпочтен"),
    ("convention", "convention|coding style|code style|convenç|规范|約定|慣例|規約"),
    ("tool", "commands|command $|tools $|setup $|set up $|how to run|comandos|命令|コマンド|开发环境|開発環境|команды"),
    (
        "state",
        "current state|current status|current focus|current task|current work|current context|active context|status $"
        "|current position|project state|in progress|development focus"
        "|em andamento|当前|状态总结|整体状态|現在の|текущ",
    ),
    ("architecture", "architecture|system pattern|design pattern|arquite|架构|架構|アーキテクチャ|архитектур"),
    ("entity", "entities $"),
    ("fact", "facts|tech stack|technology stack|technologies|技术栈"),
    ("session", "sessions $|session index|session log"),
    ("project", "project $|project brief|project overview|goal|purpose|objective|mission|vision|概述|目标|目的|цель"),
)
_WHOLE = {"state": "state", "log": "log", "work log": "log", "files": "file", "overview": "project", "about": "project"}
_PHRASES = [(kind, f" {word}" if word.isascii() else word) for kind, words in _WORDS for word in words.split("|")]


@lru_cache(maxsize=1024)
def kind_named_by(heading: str) -> str:
    """The kind that a heading or label names, if any. A long one is an entry's title, whatever words it holds."""
    words = re.findall(r"[^\W\d_]+", heading.partition("(")[0].lower())
    phrase = " ".join(words)
    if len(words) > 5 or len(phrase) > (48 if phrase.isascii() else 24):
        return ""
    padded = f" {phrase} $"
    return _WHOLE.get(phrase) or next((kind for kind, word in _PHRASES if word in padded), "")
