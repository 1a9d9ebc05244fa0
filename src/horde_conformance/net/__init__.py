"""HTTP, bounded and paced. Nothing here knows of a Horde."""
