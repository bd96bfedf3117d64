"""What an attempt left."""

from dataclasses import dataclass, field, fields

from clew.repo.git import trees


@dataclass
class Work:
    """Its files are staged, with secrets masked and bulk moved out."""

    changes: trees.Changes = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    bulk: list[str] = field(default_factory=list)
    tampered: list[str] = field(default_factory=list)
    """Hooks that it changed."""
    hidden: list[str] = field(default_factory=list)
    """What is newly ignored, if it changed the ignore rules."""
    exposed: list[str] = field(default_factory=list)
    """Files that it wrote in a place that was ignored and no longer is. They can be neither committed nor removed."""
    submodules: list[str] = field(default_factory=list)
    """Those in which it left uncommitted changes."""
    unfinished: list[str] = field(default_factory=list)
    """A merge or rebase that was left half done."""
    conflicts: list[str] = field(default_factory=list)
    """Files in which it left a conflict's markers."""
    marker_like: list[str] = field(default_factory=list)
    """Files that gained such lines where they could be an example, as in a manual or a fixture."""
    masked: list[str] = field(default_factory=list)
    """Files that still have the mark which took a secret's place in an earlier attempt."""
    hidden_edits: list[str] = field(default_factory=list)
    """Files that it changed although they hold a person's own edits. They have been put back."""
    ignored: list[str] = field(default_factory=list)
    """Files that it wrote and that git ignores."""
    unpublished: list[str] = field(default_factory=list)
    """Submodules that it left at a commit which no remote has."""
    stranded: list[str] = field(default_factory=list)
    """What a worker on another machine has left out of its result: filtered files, and submodules' own commits."""
    rescued: list[str] = field(default_factory=list)
    """Sentences on where a worker has saved what its result cannot hold."""

    def update(self, later: "Work") -> None:
        """Take the changes of a later look at the same files. What the first found has been dealt with, but counts."""
        self.changes = later.changes
        for name in _FINDINGS:
            setattr(self, name, list(dict.fromkeys([*getattr(self, name), *getattr(later, name)])))

    def findings(self, most: int) -> "Work":
        """A copy that is small enough to send: without the changes, and with this many of each finding."""
        return Work(**{name: getattr(self, name)[:most] for name in _FINDINGS})


_FINDINGS = [each.name for each in fields(Work) if each.name != "changes"]
