"""Answers from thin air."""

import json

from horde_conformance.contract.calls import Call
from horde_conformance.contract.endpoints import FRONT
from horde_conformance.contract.messages import HttpResponse
from horde_conformance.judge.answer import Transcript
from horde_conformance.judge.classify import classify


def envelope(code, param=None, **metadata):
    return {"error": {"message": "No.", "type": "api_error", "param": param, "code": code, "metadata": metadata}}


def observe(status=None, reply=None, headers=None, text=None, loss=None, endpoint=FRONT, call=None):
    kind = {"content-type": "application/json"} if text is None else {}
    response = HttpResponse(status, kind | (headers or {}), json.dumps(reply) if text is None else text, loss=loss)
    return classify(call or Call.chat(endpoint, {"model": "m"}), response, Transcript("POST", "", {}, None))
