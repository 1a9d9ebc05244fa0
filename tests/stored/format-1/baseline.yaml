format: 1
known_failures:
  - case: "both-lists"
    reason: "The ticket is open."
