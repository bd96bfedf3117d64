"""English words that people use for the same thing when they write about software. A question rarely has the note's."""

from functools import cache

from clew.base.text import stem

_GROUPS = """
email mail newsletter smtp inbox|payment pay checkout billing charge card|price cost fee charge rate pricing
|money amount currency cents|customer buyer client user person people|buy purchase order|discount coupon promo voucher
|provider vendor supplier service|limit cap maximum max most ceiling quota budget|minimum min least oldest lowest
|database db postgres sql table|field column attribute|row record|id identifier number key
|deploy ship release publish rollout launch|rollback revert undo downgrade|production prod live
|local locally laptop development dev|staging preview|setup install environment bootstrap
|test check verify spec|flaky intermittent unreliable|fake mock stub sample demo fixture|ci pipeline workflow
|lint linter format formatter style|build compile bundle|compiler toolchain|package dependency library
|version upgrade update bump|branch trunk|review approve approval merge|commit changelog
|job task worker background async queue|schedule cron nightly daily weekly orchestrator|retry rerun again twice backoff
|duplicate double twice deduplicate idempotent|cache memoize ttl|expire expiry timeout ttl lifetime valid
|retention keep kept retain purge|delete remove erase erasure drop forget wipe purge|backup restore snapshot recover
|store storage save persist bucket|disk space storage|memory ram heap|slow latency performance speed fast
|size large big small|compress compression zip|crash panic fault hang freeze|fail failure error broken malformed
|log logging trace debug|monitor metrics dashboard telemetry|alert notify notification page alarm warn
|analytics tracking traffic measure|report reporting dashboard|login signin auth authentication session
|register signup account|permission access role grant|secret credential password token key
|encrypt encryption hash tls secure|sign signature certificate|privacy personal pii gdpr consent
|offline connection network connectivity|api endpoint route|host hosting server cloud region
|config configuration setting option flag|feature toggle flag|time timezone utc clock zone|date day
|spelling english british american|language locale translation localisation localization i18n
|docs documentation readme manual|name naming called prefix|folder directory path|image photo picture
|ui screen page view|colour color theme|accessibility accessible a11y|mobile phone app|device hardware board unit
|battery power sleep|interval often frequency every period|sync synchronise synchronize upload
|migration schema|start boot startup|stop cancel kill abort|allow permit may|prevent avoid block protect
|require must need mandatory|prefer want like|choose chose pick decide|support supported compatible
"""


@cache
def _by_stem() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for group in (group.split() for group in _GROUPS.split("|")):
        for word in group:
            found.setdefault(stem(word), []).extend(other for other in group if other != word)
    return found


def expression(word: str) -> str:
    """What FTS5 should match for the words that are related to this one. Empty if none is."""
    return " OR ".join(f'"{other}"' for other in dict.fromkeys(_by_stem().get(stem(word), ())))
