# Known failures that the gate tolerates. Give each a reason; --update-baseline keeps it.
format: 1
known_failures:
  - clause: "colon-model"
    reason: "The ticket is open."
    fails: [not-refused, wrong-code]
    example: "colon-suffix[free+stream:true]"
    except: ["colon-suffix[free+stream:false]"]
  - case: "explore-only-ignore"
    reason: "Tools skip the check."
    fails: [not-refused]
  - case: "only-with-ignore[tools]"
    reason: ""
    fails: [not-refused]
