"""What an attempt left."""

from dataclasses import dataclass, field, fields

from clew.git import trees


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

    def update(self, later: "Work") -> None:
        """Take the changes of a later look at the same files. What the first found has been dealt with, but counts."""
        self.changes = later.changes
        for finding in fields(self)[1:]:
            getattr(self, finding.name).extend(getattr(later, finding.name))
