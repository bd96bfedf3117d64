"""The name of every file and ref that clew keeps outside the work tree. `docs/architecture.md` lists them.

A later release must find what an earlier one left, so none of these names may change.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from clew.base.files import user_folder
from clew.base.text import path_checksum, path_slug, slug

REFS = "refs/clew"
KEPT_REFS = f"{REFS}/kept"
"""Work that nothing else holds. clew never deletes these."""
LEFTOVERS_REF = f"{REFS}/leftovers"
"""A chain of commits with the files that checks, hooks and reviewers left behind."""
RESULT_REFS = f"{REFS}/results"
"""Work that a worker has finished, until it has been judged."""
TICKET_REFS = f"{REFS}/tickets"
"""One for each attempt that has been sent to another machine."""
TRANSFER_REFS = f"{REFS}/temporal"
"""On the remote: orders on their way to workers, and work on its way back."""
FETCHED_REF = f"{REFS}/fetched"
"""In a worker's clone: the last commit that it fetched."""
LOOPS = "docs/loops"
RUN_BRANCHES = "clew/"
"""The start of the name of each branch that `--worktree` makes."""


def attempt_refs(plan: str) -> str:
    """The folder of refs that holds the work which a plan or a loop did not accept."""
    return f"{REFS}/attempts/{path_slug(plan)}"


def run_branches(plan: str) -> tuple[str, str]:
    """The branch on which `--worktree` runs this plan, and the one to use if another plan has taken that name."""
    return RUN_BRANCHES + path_slug(plan), f"{RUN_BRANCHES}{path_slug(plan)}-{path_checksum(plan)}"


def notes_folders(plan: str) -> tuple[str, str]:
    """Where the notes on a plan's sources go in the work tree, and where if another plan's would go there too."""
    return f"notes/{path_slug(plan)}", f"notes/{path_slug(plan)}-{path_checksum(plan)}"


def loop_folder(name: str) -> str:
    """Where a loop keeps its record in the work tree."""
    return f"{LOOPS}/{name}"


def shipped_refs(job: str, branch: str) -> tuple[str, str]:
    """Where `clew ship` last left a branch of a job, and the commit that it made that from."""
    folder = f"{REFS}/shipped/{path_checksum(job)}-{path_checksum(branch)}"
    return f"{folder}/made", f"{folder}/source"


@dataclass(frozen=True)
class Store:
    """clew's files in `.git`. Some belong to one work tree, and the others are shared by all of the repository's."""

    root: Path
    git_dir: Path
    common_dir: Path

    @property
    def own(self) -> Path:
        """The folder for what belongs to this work tree."""
        return self.git_dir / "clew"

    @property
    def shared(self) -> Path:
        """The folder for what all work trees share. In the main work tree it is the same as `own`."""
        return self.common_dir / "clew"

    @property
    def crash_marker(self) -> Path:
        """It lies beside git's own MERGE_HEAD, so that deleting clew's folder cannot hide a crash."""
        return self.git_dir / "CLEW_IN_FLIGHT"

    @property
    def index(self) -> Path:
        return self.own / "index"

    @property
    def flagged_index(self) -> Path:
        return self.own / "flagged-index"

    @property
    def staging(self) -> Path:
        return self.own / "staging"

    @property
    def inbox(self) -> Path:
        return self.own / "inbox"

    @property
    def shims(self) -> Path:
        return self.own / "shims"

    @property
    def green_gates(self) -> Path:
        return self.own / "green-gates.json"

    @property
    def set_up_done(self) -> Path:
        return self.own / "set-up"

    @property
    def set_up_is_stale(self) -> Path:
        """This file is there once clew has rewritten a manifest, until `Setup` has run again."""
        return self.own / "set-up-is-stale"

    @property
    def ignored_after_set_up(self) -> Path:
        return self.own / "ignored-after-set-up"

    @property
    def unfiltered(self) -> Path:
        return self.own / "unfiltered"

    @property
    def hidden_edits(self) -> Path:
        return self.own / "hidden-edits"

    @property
    def spare_submodules(self) -> Path:
        return self.own / "modules"

    def pending_usage(self, job: str) -> Path:
        from hashlib import sha256

        return self.own / "tabs" / sha256(os.fsencode(job)).hexdigest()[:16]

    def search_index(self, version: int, memory: Path) -> Path:
        return self.own / search_index_name(version, memory)

    @property
    def lock(self) -> Path:
        return self.shared / f"lock-{path_checksum(self.root)}"

    @property
    def worker_prefix(self) -> str:
        """Starts the names of this work tree's workers, to tell them from those of a run in another."""
        return f"job-{path_checksum(self.root)}"

    @property
    def worker_results(self) -> str:
        """The folder of refs that holds what those workers have finished."""
        return f"{RESULT_REFS}/{self.worker_prefix}"

    def all_locks(self) -> list[Path]:
        """Those of every work tree."""
        return list(self.shared.glob("lock-*"))

    def stop_request(self, pid: int) -> Path:
        return self.shared / f"stop-{pid}"

    @property
    def aside(self) -> Path:
        return self.shared / "aside"

    @property
    def transcripts(self) -> Path:
        return self.shared / "transcripts"

    @property
    def live(self) -> Path:
        return self.shared / "live"

    @property
    def comparisons(self) -> Path:
        return self.shared / "compare"

    @property
    def agent_identity(self) -> Path:
        return self.shared / "committer"

    @property
    def launcher(self) -> Path:
        return self.shared / "bin" / "clew"

    @property
    def unapplied_edit(self) -> Path:
        return self.shared / "edit-not-applied.md"

    def plan_taken(self, plan: str) -> Path:
        """An ignored plan as it was when `--worktree` last took it from this work tree."""
        return self.own / "taken" / path_checksum(plan)

    def schedule_log(self, name: str) -> Path:
        return self.shared / f"{name}.log"

    @property
    def worktrees(self) -> Path:
        """These lie in the user's cache, because agent CLIs refuse to write under `.git`."""
        return (
            _cache().resolve() / "worktrees" / f"{slug(self.common_dir.parent.name)}-{path_checksum(self.common_dir)}"
        )


def search_index_name(version: int, memory: Path) -> str:
    return f"search-{version}-{path_checksum(memory)}.db"


def cached_search_index(version: int, memory: Path) -> Path:
    """For a memory that is in no repository."""
    return _cache() / search_index_name(version, memory)


def worker_clone(queue: str, number: int) -> Path:
    return _cache().resolve() / "workers" / f"{queue}-{number}"


def session_state(checksum: int) -> Path:
    """What the hooks of `clew setup` remember about one of an agent's interactive sessions."""
    return _cache() / "sessions" / f"{checksum:08x}.json"


def curation_proposal(memory: Path) -> Path:
    return _cache() / f"curate-{path_checksum(memory)}.json"


def extracted_texts() -> Path:
    return _cache() / "texts"


def embedding_failure() -> Path:
    return _cache() / "embedding-model-failed"


def _cache() -> Path:
    return user_folder("cache")
