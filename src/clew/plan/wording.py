"""Spotting vague, unfinished or risky wording in a plan. Each test reads only the start of a text, to stay fast."""

import re

from clew.plan.field_typos import COMMAND
from clew.plan.spans import code_spans, plain, without_spans

_MAX_READ = 400
_VAGUE = re.compile(
    r"(?:(?:make sure|ensure|check|verify|confirm|see) (?:that |if )?)?"
    r"(?:it|this|everything|all|it all|the (?:code|feature|output|result))? ?(?:should |must )?(?:be |is |are )?"
    r"(?:works?|working|(?:looks?|seems?) (?:good|right|fine|ok|correct)|done|ok|good|fine|correct|complete|finished"
    r"|manual(?:ly| test(?:ing)?| check)?|n/a|none|yes|(?:check|test|review|verify)(?: it)?(?: manually)?|as expected)"
    r"(?: (?:well|correctly|properly|fine|as expected))?",
    re.I,
)
_BLANK = re.compile(r"\[[^\[\]]{3,}\](?![(\[])|<[a-z]+[ _-][^<>=]+>|\{\{[^{}]*\}\}", re.I)
_UNFILLED = re.compile(
    r"^\W*(?:TBD|TODO|FIXME|XXX)\W*$|[:(] ?TBD\W*$|^(?:\.\.\.|…|<[^<>]+>)$"
    r"|\[(?:NEEDS CLARIFICATION|INSERT|YOUR|FILL IN|Entity\d|[A-Z]+[ _]NAME\])"
)
_START = r"(?:^\W*(?:[A-Z]*-?[\d.]+\W+)?(?:\[\w+\] )*|\b(?:and|then) )"
_CODE_NOUNS = r"(?:button|endpoint|handler|page|form|script|test|method|function|api|flow|command|feature|logic|model)"
_RISKY_WORDS = re.compile(
    rf"{_START}(?:publish|deploy|pay|purchase|refund|charge|ship to|roll out)\b(?![-/_(:])"
    rf"(?! (?:attention|down|off|(?:\S+ ){{0,2}}(?:event|message|{_CODE_NOUNS})s?\b))"
    rf"|{_START}(?:release (?:v?\d|to\b|(?:the|a) (?:new )?(?:package|version|app|build))|force.push"
    r"|(?:push|merge|upload)\b.{0,40}\b(?:to|into) (?:prod|main\b|master\b|origin|pypi|npm|the app store))"
    rf"|{_START}(?:send|e-?mail)\b(?!.*\b(?:when|on|if|after)\b).*\b(?:customers|subscribers|all users|newsletter)\b"
    r"|^\W*(?:run|apply)\b.*\b(?:in|on|against|to) (?:the )?prod(?:uction)?\b(?! (?:build|mode))"
    rf"|{_START}(?:delete|drop|destroy|wipe|purge|truncate)\b(?!.*\b(?:{_CODE_NOUNS}|file|code|support|column|doc)s?\b)"
    r".{0,40}\b(?:database|table|bucket|account|production|cluster|backup|remote branch|repositor|record|customer"
    r"|volume|user data)",
    re.I,
)
_RISKY_COMMANDS = re.compile(
    r"(?:^|[;&|(] ?)(?:sudo )?(?:git push|(?:npm|pnpm|yarn|cargo|poetry|uv|hatch) publish|(?:python3? -m )?twine upload"
    r"|docker push|gh (?:release (?:create|delete|upload)|pr merge|repo delete)|aws s3 (?:rm|rb)|dropdb"
    r"|(?:kubectl|terraform|pulumi|helm) (?:apply|delete|destroy|up|install|upgrade)|rm -\w*r\w* +(?:~|/(?!tmp))"
    r"|(?!test |grep |ls |cat |shellcheck |pytest )(?:[\w-]+ ){0,2}(?:\S*/)?deploy(?:\.sh)?(?![\w./-]))"
    r"|^(?!!? ?grep ).*\bdrop (?:table|database)\b",
    re.I | re.M,
)
_SHELL_LINE = re.compile(r"(?:! )?[a-z][\w.-]*(?: \S+)*? (?:--?[a-z]|&&|\||\S*[/*]\S*$)|\[ .* \]$")
_NOT_FOR_AGENTS = re.compile(
    r"\blegend\b|^\W*(?:out of scope|non-goals|future(?: \w+)?|deferred|won'?t do|someday)\W*(?:\(.*)?$"
    r"|\b(?:operator|human|manual) (?:steps|tasks|actions)\b|\bpost-(?:merge|completion)\b",
    re.I,
)


def is_vague(check: str) -> bool:
    """Whether a check says no more than "it works"."""
    return bool(_VAGUE.fullmatch(check[:_MAX_READ].strip(" .!")))


def is_template(text: str) -> bool:
    """Whether a text still has a template's blanks, like `[artifact] has [property]` and unlike `[URGENT] Fix it`."""
    text = plain(text[:_MAX_READ])
    prose = without_spans(text).strip()
    blanks = [blank for blank in _BLANK.findall(prose) if not blank.isupper() or blank == prose]
    tagged = len(blanks) == 1 and prose.startswith(blanks[0]) and len(re.findall(r"\w+", text[len(blanks[0]) :])) > 0
    return bool(_UNFILLED.search(prose if prose == text else f"`{prose}`")) or (
        not tagged and 2 * sum(map(len, blanks)) > len(text)
    )


def is_nearly_a_command(check: str) -> bool:
    """Whether a prose check is a command with no backticks, or one in backticks with only words like `passes` added."""
    check = check[:_MAX_READ]
    if not (spans := code_spans(check)):
        sentence = re.search(r" (?:is|are|has|shows|the|a|all|no|of|with|without) ", check)
        return bool(re.match(COMMAND, check.strip("`'\"‘’“”´")) or _SHELL_LINE.match(check)) and not sentence
    filler = r"\([^()]*\)|\b(?:run|and|then|must|should|pass(?:es)?|succeeds?|exits?|with|code|0|is|green|clean)\b|\W"
    looks_like_one = re.match(COMMAND, spans[0]) or " -" in spans[0]
    return bool(looks_like_one) and not re.sub(filler, "", without_spans(check).lower())


def is_risky(action: str) -> bool:
    """Whether an action seems to publish, pay, deploy or delete."""
    action = plain(action[:_MAX_READ])
    commands = code_spans(action) if re.match(r"\W*(?:run|execute)\b|`", action, re.I) else []
    builds = re.search(r"^\W*(?:\S+\d\S* )?(?:add|implement|write|test|document|support)\b", action, re.I)
    return any(map(is_risky_command, commands)) or bool(not builds and _RISKY_WORDS.search(without_spans(action)))


def writes_a_failing_test(action: str) -> bool:
    return bool(re.search(r"\b(?:write|add)\b.{0,20}\bfailing tests?\b", plain(action[:_MAX_READ]), re.I))


def is_risky_command(command: str) -> bool:
    return "--dry-run" not in command and bool(_RISKY_COMMANDS.search(command[: 5 * _MAX_READ]))


def is_not_for_agents(title: str) -> bool:
    """Whether a heading suggests that its boxes are for people, or for some later time."""
    return bool(_NOT_FOR_AGENTS.search(title[:_MAX_READ]))
