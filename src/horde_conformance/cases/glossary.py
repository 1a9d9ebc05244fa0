"""What each word of the case format means. These tables go into the descriptions of the JSON Schema."""

from collections.abc import Mapping


def listed(introduction: str, meanings: Mapping[str, str]) -> str:
    """Return the introduction, followed by a line for each word."""
    return "\n".join([introduction, *(f"- `{word}`: {meaning}" for word, meaning in meanings.items())])


OUTCOMES = {
    "refused": "Validation refuses the request with a 4xx or a 501, and the controls are accepted. For an error that "
    "comes later, such as `max_kudos_exceeded`, name its `code` instead.",
    "accepted": "The request passes validation. The harness adds a job guard, which stops it there, so no job is made.",
    "served": "A worker answers. This needs --spend or --own-workers, as does any POST that may get a 2xx, except a "
    "native dry run.",
    "unserved": "No worker takes the job, and the controls are served. This needs --spend or --own-workers.",
    "any": "Always passes. Use it with `wire` where the rule says nothing. A job guard is added, and even a 500 is "
    "only a warning.",
}

NEEDS = {
    "native": "Only with --native-url.",
    "spend": "Only with --spend.",
    "own-workers": "Only with --own-workers.",
    "heavy": "Only with --heavy.",
    "spare-jobs": "Only if jobs are left after the other cases. With own workers it always runs.",
    "unexplored": "Only if own workers do not explore its rule in this run, or find it broken.",
}

SHOWS = {
    "refused": "An invalid request is refused.",
    "accepted": "An option is accepted.",
    "forwarded": "An option reaches the backend.",
    "honoured": "An option takes effect.",
    "default": "What happens without the option.",
}

GENERATORS = {
    "valid-options": "Valid `horde` objects.",
    "unknown-keys": "A key in `horde` that is no option.",
    "both-lists": "`only` together with `ignore`.",
    "colon-ids": "A model id with a colon.",
    "dry-run": "`horde.dry_run`, with any value.",
    "operation-key": "`horde.operation_key`, with any value.",
    "unknown-choices": "Text that is none of an option's choices.",
    "wrong-types": "An option's value of the wrong type or range, even one that a front may convert.",
    "invalid-declared-options": "Values just outside the schemas under `options`, except those that a front may "
    "convert.",
    "valid-parameters": "Valid values of the request's other fields, such as `temperature`.",
    "invalid-parameters": "Invalid values of those fields.",
}

SPELLINGS = {
    "compact": "Without spaces.",
    "indented": "On many lines.",
    "escaped": "With the keys in reverse order, each with an escape.",
    "bom": "With a byte order mark first.",
}

PARTS = {
    "request": "The body that was sent.",
    "status": "The HTTP status.",
    "headers": "The response headers, with names in lower case.",
    "text": "The body as text.",
    "reply": "The JSON body. A stream is joined into one completion.",
    "code": "The error's code.",
    "meaning": "AI Horde's code for the error, also where the front has its own. Null if that is not known.",
    "param": "The error's param.",
    "reasoning": "The model's reasoning, in whichever field of the message the front puts it, or empty text.",
    "seconds": "The time taken.",
    "waited": "With `outcome: unserved`: whether the front waited for a worker.",
    "events": "A stream's data events.",
    "comments": "A stream's comments.",
    "stream": "Both of those in order, as `{data: ...}` and `{comment: ...}`.",
    "worker": "The worker that served. This needs --native-url.",
    "job": "The payload that the worker was handed. This and the rest need --own-workers.",
    "jobs": "How many times a worker was handed this request.",
    "passed_over": "The ids of the workers that polled and got nothing while the job was known to be queued.",
    "progress": "The backend's answer to each delta.",
    "submits": "The `status` and `code` of each submitted reply.",
    "breaches": "What the bundled rules find wrong with the job, as sentences. Expect `[]`.",
}

VALUES = {
    "$model": "The model that is tested.",
    "$other_model": "Another listed model.",
    "$other_models": "A list of up to three other listed models.",
    "$colon_model": "A listed model with a colon in its id.",
    "$model_recased": "The tested model's id, with upper and lower case swapped.",
    "$model_short": "The part of the tested model's id after the last slash.",
    "$preset_ids": "The listed ids that are another id plus a suffix such as `:free`, and that no worker uses.",
    "$worker": "A worker's id. It is real with --native-url, and otherwise made up.",
    "$other_worker": "A second one.",
    "$unknown_worker": "An id that no worker has.",
    "$unknown_key": "A key that is no option.",
    "$uuid": "A UUID that is new for each case.",
    "$long_prompt": "About 220 tokens of text.",
    "$long_history": "Messages that overflow the model's context.",
    "$deep_array": "JSON text that is nested 20,000 deep, for `raw`.",
    "$tiny_image": "A PNG data URL with sides of 8 pixels.",
    "$largest_image": "One with sides of 3,072 pixels.",
    "$oversized_image": "One with sides of 3,073 pixels.",
    "$max_messages": "That limit of --deployment. So are `$max_text_bytes`, `$max_body_bytes`, `$open_requests` and "
    "`$requests_per_second`.",
    "$below_x": "For a number `$x`, the whole number below it.",
    "$whole_x": "That number, rounded up.",
    "$above_x": "The whole number above it. For example, `$above_max_messages` is 1,025.",
}

DIRECTIVES = {
    "{$repeat: X, times: N}": "Text, the items of a list or the pairs of a mapping, N times. Inside X, `$n` counts "
    "from 0.",
    "{$join: [A, B]}": "The texts, joined.",
    "{$upper: A}": "The text in upper case.",
    "{$at: PATH}": "In a check: the value at another path of the result, written as under `observed`.",
    "{$env: NAME}": "As a `key` or a header's value: that environment variable, which must hold the whole value. If "
    "it is unset or empty, the run exits 2.",
}

DOLLARS = "\n\n".join(
    [
        listed(
            "`$name` is replaced in values, not in keys. Write `$$` for a dollar sign. If a value is a list and "
            "stands in a list, its items are inserted there. If the front has no such value, the case is skipped. "
            "`workers` and `save` add names to these:",
            VALUES,
        ),
        listed(
            "Directives make a value, and can be nested. Any other key that begins with `$` is an error, except JSON "
            "Schema's own keys and keys inside `horde`. Write `$$key` to send one.",
            DIRECTIVES,
        ),
    ]
)

CHECK = (
    "What the value at a path must be. A plain value must be equal, and a mapping has operators that must all "
    "hold. A path has dots between its keys. In it, `0` is the first item of a list, `-1` the last, `*` "
    "every item, and `1:-1` a slice. Put a path that begins with `*` in quotes. You can also write "
    '`choices[0].message`, and `paths["/a.b"]` for a key that has a dot. If a check passes only because its '
    "path lacks an index, as in `choices.message`, the case is inconclusive. But a misspelt path in a check "
    "that something is absent is not noticed, so try each case on a faulty front."
)
