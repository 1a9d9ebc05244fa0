"""The process that `drawing` starts. It reads what to draw from a file, and prints a line of JSON for each thing."""

import json
import sys
from pathlib import Path

from ..contract.vocabulary import Vocabulary
from .examples import examples_of
from .sampler import Sampler


def main(order_file: str) -> None:
    order = json.loads(Path(order_file).read_bytes())
    vocabulary = Vocabulary(order["declared"], frozenset(order["missing"]))
    sampler = Sampler(vocabulary, order["seed"], order["count"])
    for name in order["names"]:
        drawn = (sampler.edge_values(), sampler.random_values()) if name == "values" else examples_of(name, sampler)
        print(json.dumps({name: drawn}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
