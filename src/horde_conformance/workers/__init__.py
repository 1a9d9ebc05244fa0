"""The workers behind the front: volunteers, or scripted workers of our own, which see the other end of a request."""
