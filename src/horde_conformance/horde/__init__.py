"""Talking to a Horde: what a request costs, what an answer means, and how to make no job."""
