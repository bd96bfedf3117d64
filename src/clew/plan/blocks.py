"""The former home of `clew.base.markdown`."""

from clew.base.markdown import margin, read_blocks

__all__ = ["margin", "read_blocks"]
