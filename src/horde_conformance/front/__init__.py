"""Talking to the front under test: HTTP, the pace, the job budget, the job guards and outages."""
