"""A conforming front, its native route and a simulated pool. It shares no code with the checker."""
