"""Tables of measurements, as instruments and spreadsheets write them. docs/data.md is the manual.

A file becomes rows of text (`grid`), in which the header is found (`header`). A column is read only
when it is asked for, as numbers (`numbers`) or as times (`times`).
"""

from .layout import Layout
from .table import Table, inline_table, read_table

__all__ = ["Layout", "Table", "inline_table", "read_table"]
