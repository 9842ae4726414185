"""The run folder: plain data, written atomically."""

from lagwise.store.files import write_table, write_text
from lagwise.store.folder import RunFolder
from lagwise.store.identity import fingerprint

__all__ = ["RunFolder", "fingerprint", "write_table", "write_text"]
