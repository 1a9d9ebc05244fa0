<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="7" failures="2" errors="0" name="horde-conformance">
  <testsuite tests="1" failures="0" errors="0" skipped="0" name="unknown-key">
    <testcase classname="unknown-key" name="long-key" time="0.010" />
  </testsuite>
  <testsuite tests="4" failures="2" errors="0" skipped="0" name="public-dry-run">
    <testcase classname="public-dry-run" name="dry-run[horde.dry_run:true]" time="0.012">
      <system-out>warn: status: expected 422, got 400
rule: dry_run belongs to the native route. The front turns down a body that has it, whatever its value.
expected: status: 422
got: status: 400 (400 UnsupportedChatParameter on horde.dry_run: horde.dry_run is not supported.)
curl -sS -i http://127.0.0.1:39549/v1/chat/completions -H 'User-Agent: horde-conformance/0.2.0' -H 'X-Title: horde-conformance' -H "Authorization: Bearer $HORDE_API_KEY" -H 'Content-Type: application/json' --data-raw '{"model": "horde-conformance/scripted-1", "messages": [{"role": "user", "content": "Say hello. #1167229540000000000"}], "max_tokens": 16, "horde": {"dry_run": true}}'</system-out>
    </testcase>
    <testcase classname="public-dry-run" name="dry-run[horde.dry_run:true+stream]" time="0.033">
      <system-out>warn: status: expected 422, got 400
rule: dry_run belongs to the native route. The front turns down a body that has it, whatever its value.
expected: status: 422
got: status: 400 (400 UnsupportedChatParameter on horde.dry_run: horde.dry_run is not supported.)
curl -sS -i http://127.0.0.1:39549/v1/chat/completions -H 'User-Agent: horde-conformance/0.2.0' -H 'X-Title: horde-conformance' -H "Authorization: Bearer $HORDE_API_KEY" -H 'Content-Type: application/json' --data-raw '{"model": "horde-conformance/scripted-1", "messages": [{"role": "user", "content": "Say hello. #1167229540000003000"}], "max_tokens": 16, "stream": true, "horde": {"dry_run": true}}'</system-out>
    </testcase>
    <testcase classname="public-dry-run" name="dry-run[horde.dry_run:null]" time="0.557">
      <failure message="known failure: the request was not refused">fail: the request was not refused
rule: dry_run belongs to the native route. The front turns down a body that has it, whatever its value.
expected: refused (a 4xx)
got: served, by worker fbd09480-8c2f-438d-bb9d-6139e449c090 (200, a completion)
likely: The front takes the native vocabulary whole, or tests the key's value in place of its presence.
curl -sS -i http://127.0.0.1:39549/v1/chat/completions -H 'User-Agent: horde-conformance/0.2.0' -H 'X-Title: horde-conformance' -H "Authorization: Bearer $HORDE_API_KEY" -H 'Content-Type: application/json' --data-raw '{"model": "horde-conformance/scripted-1", "messages": [{"role": "user", "content": "Say hello. #1167229540000002000"}], "max_tokens": 16, "horde": {"dry_run": null}}'</failure>
    </testcase>
    <testcase classname="public-dry-run" name="dry-run[horde.dry_run:null+stream]" time="0.584">
      <failure message="known failure: the request was not refused">fail: the request was not refused
rule: dry_run belongs to the native route. The front turns down a body that has it, whatever its value.
expected: refused (a 4xx)
got: served, by worker a35923ef-1d31-44f9-9a1a-c933a2a933ec (200, a stream of 5 events)
likely: The front takes the native vocabulary whole, or tests the key's value in place of its presence.
curl -sS -i http://127.0.0.1:39549/v1/chat/completions -H 'User-Agent: horde-conformance/0.2.0' -H 'X-Title: horde-conformance' -H "Authorization: Bearer $HORDE_API_KEY" -H 'Content-Type: application/json' --data-raw '{"model": "horde-conformance/scripted-1", "messages": [{"role": "user", "content": "Say hello. #1167229540000004000"}], "max_tokens": 16, "stream": true, "horde": {"dry_run": null}}'</failure>
    </testcase>
  </testsuite>
  <testsuite tests="1" failures="0" errors="0" skipped="0" name="only-honoured">
    <testcase classname="only-honoured" name="pinned" time="0.587" />
  </testsuite>
  <testsuite tests="1" failures="0" errors="0" skipped="0" name="health">
    <testcase classname="health" name="health" time="0.011" />
  </testsuite>
</testsuites>
