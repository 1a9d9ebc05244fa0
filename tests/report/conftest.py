import pytest

from support.fronts import html
from support.harness import suite

CASES = """\
cases:
  - {id: xxx, clause: unknown-key, send: {horde: {x: 1}}, expect: refused}
  - {id: bbb, clause: unknown-key, send: {horde: {b: 1}}, expect: refused}
  - {id: zzz, clause: unknown-key, send: {horde: {z: 1}}, expect: refused}
"""


@pytest.fixture
def front(start):
    """A front that fails the case bbb while it is `broken`, and answers 502 while it is `down`."""
    suite(CASES)

    def gateway(request):
        if front.broken and b'"b": 1' in request.raw:
            request.raw = request.raw.replace(b'"b": 1', b'"slow_workers": true')
        return html(502) if front.down else None

    front = start(gateway=gateway)
    front.broken = True
    front.down = False
    return front
