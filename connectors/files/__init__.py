"""Files and standard input, as batches of messages. docs/files.md says what is understood."""

from connectors.files.reading import read_file, read_lines, read_table

__all__ = ["read_file", "read_lines", "read_table"]
