"""All judging. These are pure functions of answers and of the history; nothing here sends a request."""
