"""From a user's file or frame to a checked panel."""

from lagwise.data.bundled import is_bundled
from lagwise.data.reading import read_panel

__all__ = ["is_bundled", "read_panel"]
