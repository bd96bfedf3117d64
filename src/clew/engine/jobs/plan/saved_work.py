"""The refs under which a plan's unaccepted work is kept: taking in what workers left, and dropping what is spare."""

from clew.base.events import Events
from clew.engine.jobs.plan.record import PlanRecord
from clew.plan import Box
from clew.repo import journal
from clew.repo.git import Repo
from clew.repo.hints import restore_hint
from clew.repo.store import attempt_refs

_KEPT_ATTEMPTS = 50


def adopt_results(repo: Repo, record: PlanRecord, emit: Events) -> None:
    """Work that a crashed run's workers had finished becomes the start of each action's next attempt."""
    plan = record.plan
    for ref in repo.git("for-each-ref", "--format=%(refname)", repo.store.worker_results).split():
        name = ref.rpartition("/")[2]
        part, saved = plan.keyed.get(name.partition("-")[0]), f"{attempt_refs(record.path)}/unjudged-{name}"
        if not (isinstance(part, Box) and part.done):
            repo.git("update-ref", saved, ref)
            emit("notice", f"A worker of the last run had finished work that was not judged. {restore_hint(saved)}")
            if part:
                box_state = plan.state.record(part.key)
                box_state.saved, box_state.failure = saved, "The run ended before that work could be judged."
                record.note_change(f"Save the unjudged work on {part.id}")
        repo.git("update-ref", "-d", ref)


def prune(repo: Repo, plan: str) -> None:
    """Only an attempt that a later one started from can go: any other may hold the only copy of a person's edit."""
    refs = repo.git("for-each-ref", "--sort=-committerdate", "--format=%(refname)", f"{attempt_refs(plan)}/").split()
    if len(refs) > _KEPT_ATTEMPTS:
        iterations = journal.of_plan(repo, plan, files=True)
        superseded = {ref for ref in refs[_KEPT_ATTEMPTS:] if _lives_on(repo, ref, iterations)}
        repo.git("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in superseded).encode())


def _lives_on(repo: Repo, ref: str, iterations: list[journal.Iteration]) -> bool:
    """Whether every file that the work under this ref changed went on into a commit."""
    heir = next((one for one in iterations if one.built_on == ref), None)
    while heir and heir.saved:
        heir = next((one for one in iterations if one.built_on == heir.saved and one.number > heir.number), None)
    changed = repo.names("diff-tree", "-r", "-z", "--name-only", f"{ref}^", ref) if heir else []
    return bool(heir and heir.result == "done" and set(changed) <= set(heir.files))
