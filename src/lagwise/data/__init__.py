"""From a user's file or frame to a checked panel."""

from lagwise.data.bundled import is_bundled
from lagwise.data.continuing import continued
from lagwise.data.reading import read_panel, without_empty_series

__all__ = ["continued", "is_bundled", "read_panel", "without_empty_series"]
