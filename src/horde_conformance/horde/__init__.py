"""Talking to a Horde: the client, its job budget, and the job guards."""
