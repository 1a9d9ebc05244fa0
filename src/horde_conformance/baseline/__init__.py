"""The file of known bugs, and how results compare with it."""
