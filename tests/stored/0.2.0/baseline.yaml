# Known failures that the gate tolerates. Give each a reason; --update-baseline keeps it.
format: 1
known_failures:
  - case: "dry-run[horde.dry_run:null+stream]"
    reason: "The ticket is open."
  - case: "dry-run[horde.dry_run:null]"
    reason: ""
