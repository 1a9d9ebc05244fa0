"""Observations from thin air."""

import json

from horde_conformance.checks.observation import Transcript
from horde_conformance.endpoints import FRONT
from horde_conformance.horde.calls import Call
from horde_conformance.horde.classify import classify
from horde_conformance.net.messages import Response


def envelope(code, param=None, **metadata):
    return {"error": {"message": "No.", "type": "api_error", "param": param, "code": code, "metadata": metadata}}


def observe(status=None, reply=None, headers=None, text=None, loss=None, endpoint=FRONT):
    kind = {"content-type": "application/json"} if text is None else {}
    response = Response(status, kind | (headers or {}), json.dumps(reply) if text is None else text, loss=loss)
    return classify(Call.chat(endpoint, {"model": "m"}), response, Transcript("POST", "", {}, None))
