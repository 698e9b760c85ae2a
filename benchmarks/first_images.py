"""How soon a project of 20,000 images has its first tasks: `python -m benchmarks.first_images`."""

import time

import numpy as np

from acal.campaign.learning.embeddings import pool_embeddings
from acal.cli.demo.samples import POSTER_CONFIG, poster
from benchmarks.live_campaign import live_campaign
from benchmarks.scale import seconds_until
from benchmarks.tables import hardware, publish, table

_IMAGES, _TEAM, _SIDE = 20_000, 10, 32


def main() -> None:
    rng = np.random.default_rng(0)

    def task(_: int) -> dict[str, str]:
        return {"image": poster(4, rng.uniform(-1, 1), rng, _SIDE)}

    with live_campaign(_IMAGES, config=POSTER_CONFIG, data=task, team=_TEAM) as live:
        started = time.monotonic()
        live.attach()
        attached = time.monotonic() - started
        live.up()

        def stocked() -> int:
            with live.attached.store() as store:
                return len({copy.inbox_id for copy in store.copies.open()})

        first = seconds_until(stocked, started)
        every = seconds_until(lambda: stocked() == _TEAM, started)
        campaign = live.attached.campaign()
        embedded = pool_embeddings(live.attached.models.embedder_of(campaign), campaign.pool)[1]
    rows = [
        ["Attached, with the inboxes made", f"{attached:.0f} s"],
        ["Tasks in the first inbox", f"{first:.0f} s"],
        ["Tasks in every inbox", f"{every:.0f} s"],
        ["Images embedded by then", f"{embedded.sum():,}"],
    ]
    method = (
        f"{_IMAGES:,} made-up images of {_SIDE} by {_SIDE} pixels, held in the tasks' data, and "
        f"{_TEAM} annotators. Label Studio on SQLite and `acal up` ran on {hardware()}."
    )
    publish("first-images", f"{table(['From the start of attaching', ''], rows)}\n\n{method}")


if __name__ == "__main__":
    main()
