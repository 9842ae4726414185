"""The run folder: plain data, written atomically."""

from lagwise.store.files import write_table, write_text
from lagwise.store.folder import RunFolder
from lagwise.store.identity import fingerprint
from lagwise.store.versions import library_versions

__all__ = ["RunFolder", "fingerprint", "library_versions", "write_table", "write_text"]
