"""A conforming front, its native route and a simulated pool. It shares no code with the checker.

Unlike upstream, it uses every id of a list, answers 400 to every malformed body, waits only 0.5 s for a worker, caches
nothing, charges no kudos and fetches no image.
"""
