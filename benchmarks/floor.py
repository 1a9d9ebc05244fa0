"""The floor: a bare asyncio and httpx loop. Usage: floor.py URL BODIES.jsonl CONCURRENCY"""

import asyncio
import sys
from pathlib import Path

import httpx


async def main(url: str, path: str, concurrency: str) -> None:
    """Post each line of the file as a chat request. The tasks share one iterator, so each line is sent once."""
    bodies = iter(Path(path).read_bytes().splitlines())
    async with httpx.AsyncClient(verify=False, trust_env=False) as client:  # Plain HTTP: skip loading certificates.

        async def work() -> None:
            for body in bodies:
                response = await client.post(f"{url}/v1/chat/completions", content=body)
                assert response.status_code == 400

        await asyncio.gather(*(work() for _ in range(int(concurrency))))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
