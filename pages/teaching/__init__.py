"""A lesson over the real pages: its place in the address, its strip, and its side panel."""
