"""The names of the rules that belong to no single option. `built_in.rules` in the manifest gives each its clause."""

UNKNOWN_KEY = "unknown-key"
BOTH_LISTS = "both-lists"
COLON = "colon"
VALID_VALUES = "valid-values"  # The ADR lets a front convert a value, so only a case can demand this refusal.
ACCEPTED = "accepted"  # Valid options are not refused.
SERVED = "served"  # The worker gets the client's messages, and the client gets that worker's reply.
OWN_REPLY = "own-reply"  # No request is answered with the reply to an earlier one.
ELIGIBLE = "eligible"  # A worker that nothing excludes may take the job.
MODEL = "model"
FEATURES = "features"
PARAMETERS = "parameters"
