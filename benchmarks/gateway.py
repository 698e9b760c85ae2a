"""The delay that the gateway adds while 100 annotators label.

    python -m benchmarks.gateway

A stand-in takes Label Studio's place and always answers in 30 ms, because the real server's own
time varies by far more than the gateway adds. Each request goes both through the gateway and
straight to the stand-in, and the difference is the added delay.
"""

import asyncio
import json
import multiprocessing
import os
import random
import re
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import httpx
import numpy as np

from acal.campaign.workspace import Workspace
from acal.cli.demo.servers import free_port
from acal.store.annotators import Status
from acal.store.assignments import Offer, State
from acal.store.projects import Project
from acal.store.rows import now
from acal.store.tasks import Task
from acal.web.gateway.app import serving_gateway
from benchmarks.tables import hardware, publish, table

ANNOTATORS, SECONDS, SECONDS_AN_ANSWER = 100, 40, 10
ANSWERED, WAITING = 100, 20
UPSTREAM_SECONDS = 0.03
CONFIG = """<View><Text name="text" value="$text"/><Choices name="tone" toName="text">
<Choice value="Friendly"/><Choice value="Pointed"/></Choices></View>"""
ANSWER = {
    "result": [{"from_name": "tone", "type": "choices", "value": {"choices": ["Friendly"]}}],
    "lead_time": SECONDS_AN_ANSWER,
}


def store_team(workspace: Workspace) -> list[str]:
    """The tokens of their links. Annotator n has user id n, inbox n, and ids from 1000 n."""
    with workspace.database.store(1) as store:
        store.attach(Project(id=1, uid="1.1", title="Tones", pseudonym_key="", started_at=now()))
        store.configs.add(CONFIG, "", now())
        tasks = [Task(key=str(n), studio_id=n, data={}) for n in range(ANSWERED + WAITING)]
        store.tasks.add(tasks)
        tokens = []
        for number in range(1, ANNOTATORS + 1):
            annotator = store.annotators.add(f"{number}@example.com", number, Status.ACTIVE)
            store.inboxes.add(number, annotator.id)
            copies = store.copies.add(
                number, {1000 * number + n: t.id for n, t in enumerate(tasks)}
            )
            for place, (task, copy) in enumerate(zip(tasks, copies, strict=True)):
                copy.open = place < WAITING
                state = State.DELIVERED if copy.open else State.ANSWERED
                store.assignments.adopt(Offer(task.id, annotator.id, "random"), 1, state, now())
            tokens.append(store.links.issue(annotator.id, 1).token)
    return tokens


async def stand_in(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    head = (await reader.readuntil(b"\r\n\r\n")).decode()
    length = re.search(r"content-length: (\d+)", head, re.IGNORECASE)
    await reader.readexactly(int(length[1]) if length else 0)
    path = head.split()[1]
    if path.startswith("/user/"):
        writer.write(b"HTTP/1.1 302 Found\r\nLocation: /\r\nSet-Cookie: sessionid=1\r\n\r\n")
    else:
        named = int(re.findall(r"\d+", path)[0])
        own = named if named >= 1000 else 1000 * named
        record: dict[str, object] = {
            "id": own,
            "task": own,
            "project": own // 1000,
            "completed_by": own // 1000,
        }
        record |= ANSWER | {"was_cancelled": False}
        answers = [record] if head.startswith("GET") else []
        lists = {"annotations": answers, "drafts": [], "data": {"text": "A short message. " * 20}}
        body = json.dumps(record | lists).encode()
        await asyncio.sleep(UPSTREAM_SECONDS)
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n")
        writer.write(b"Connection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
    writer.close()


def run_stand_in(port: int) -> None:
    async def serve() -> None:
        await (await asyncio.start_server(stand_in, "127.0.0.1", port)).serve_forever()

    asyncio.run(serve())


def run_gateway(home: Path) -> None:
    with serving_gateway(Workspace(home), lambda _: None):
        time.sleep(3600)


async def label(
    number: int,
    gateway: httpx.AsyncClient,
    direct: httpx.AsyncClient,
    added: dict[str, list[float]],
) -> None:
    """What the stream sends for each task. Half get a draft, and one in 20 a correction."""
    rng, end = random.Random(number), time.monotonic() + SECONDS

    async def timed(client: httpx.AsyncClient, method: str, path: str) -> float:
        started = time.perf_counter()
        (await client.request(method, path, json=ANSWER)).raise_for_status()
        return time.perf_counter() - started

    async def both(kind: str, method: str, path: str) -> None:
        delay = await timed(gateway, method, path) - await timed(direct, method, path)
        added[kind].append(delay * 1000)

    await asyncio.sleep(rng.uniform(0, SECONDS_AN_ANSWER))
    task = 1000 * number
    while time.monotonic() < end:
        await both("Next task", "POST", f"/api/dm/actions?id=next_task&project={number}")
        await timed(gateway, "GET", f"/api/label_links?project={number}")
        await asyncio.sleep(rng.uniform(0, SECONDS_AN_ANSWER))
        await timed(gateway, "GET", "/progress.json")
        if rng.random() < 0.5:
            await both("Draft", "POST", f"/api/tasks/{task}/drafts")
        await asyncio.sleep(rng.uniform(0, SECONDS_AN_ANSWER))
        await both("Submit", "POST", f"/api/tasks/{task}/annotations")
        if rng.random() < 0.05:
            await both("Going back", "GET", f"/api/tasks/{task}")
            await both("Correction", "PATCH", f"/api/annotations/{task}")
        task += 1


async def measure(url: str, upstream: str, tokens: list[str]) -> dict[str, list[float]]:
    def client(address: str) -> httpx.AsyncClient:
        return httpx.AsyncClient(base_url=address, trust_env=False, verify=False, timeout=60)

    added: dict[str, list[float]] = defaultdict(list)
    clients = [client(url) for _ in tokens]
    for own, token in zip(clients, tokens, strict=True):
        await own.get(f"/link/{token}")
    await clients[0].post("/api/dm/actions?id=next_task")
    await clients[0].get("/progress.json")
    await asyncio.gather(
        *(label(n, own, client(upstream), added) for n, own in enumerate(clients, 1))
    )
    return added


def main() -> None:
    port, upstream_port = free_port(), free_port()
    url, upstream = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{upstream_port}"
    os.environ |= {"LABEL_STUDIO_URL": upstream, "ACAL_GATEWAY_PORT": str(port)}
    os.environ["ACAL_PAY_PER_ANSWER"] = "0.1"
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        tokens = store_team(workspace)
        workspace.database.close()
        servers = [
            multiprocessing.Process(target=run_stand_in, args=(upstream_port,)),
            multiprocessing.Process(target=run_gateway, args=(Path(folder),)),
        ]
        for server in servers:
            server.start()
        try:
            httpx.Client(transport=httpx.HTTPTransport(retries=8)).get(f"{url}/health")
            added = asyncio.run(measure(url, upstream, tokens))
        finally:
            for server in servers:
                server.kill()
    kinds = {**dict(sorted(added.items())), "**All**": [d for own in added.values() for d in own]}
    rows = [
        (kind, len(own), *(f"{value:.1f} ms" for value in np.percentile(own, [50, 95])))
        for kind, own in kinds.items()
    ]
    print(table(("Request", "Count", "Added, median", "Added, 95th percentile"), rows), end="\n\n")
    *_, median, slow = rows[-1]
    publish(
        "gateway-delay",
        f"The gateway adds {median} to the median request, and {slow} at the 95th percentile, on "
        f"{hardware()}.",
    )


if __name__ == "__main__":
    main()
