"""A rush of simulated strangers at the join link, with the real Label Studio and `acal up`.

python -m benchmarks.rush
"""

import os
import time
from collections import Counter

import numpy as np

from acal.campaign.attachment import attach
from acal.campaign.workspace import AttachedProject, Workspace
from acal.cli.demo.samples import sample_script
from acal.cli.demo.servers import free_port
from acal.data.results import chosen_values
from benchmarks.live_campaign import live_campaign
from benchmarks.tables import excerpt, hardware, publish
from tests.live.gateway.rush import (
    LABELS,
    LONGEST_WAIT_SECONDS,
    QUOTA,
    Visit,
    is_settled,
    open_study,
    result,
    rush,
)

STRANGERS = 200
CONFIG = f"""<View><Text name="text" value="$text"/><Choices name="tone" toName="text">
{"".join(f'<Choice value="{label}"/>' for label in LABELS)}</Choices></View>"""


def _check(project: AttachedProject, visits: list[Visit]) -> None:
    """Each answer is in the store and the main project once, under its author."""
    wanted = [
        (*key, chosen_values(result(label))) for v in visits for key, label in v.answers.items()
    ]
    mirrored = [
        (task.data["text"], annotation.author, chosen_values(annotation.result))
        for page in project.studio.tasks.changed(project.id, None)
        for task in page
        for annotation in task.annotations
    ]
    with project.store() as store:
        stored = [
            (
                store.tasks.get(answer.task_id).data["text"],
                store.annotators.get(answer.annotator_id).user_id,
                chosen_values(answer.result),
            )
            for answer in store.answers.all()
        ]
    assert sorted(map(str, wanted)) == sorted(map(str, mirrored)) == sorted(map(str, stored))


def main(strangers: int = STRANGERS) -> str:
    texts = [task["text"] for task in sample_script().tasks.values()]
    tasks = min(strangers * QUOTA, 200)
    with live_campaign(tasks, None, CONFIG, lambda n: {"text": texts[n]}, team=0) as live:
        os.environ["ACAL_GATEWAY_PORT"] = str(free_port())
        project = attach(Workspace(live.workspace.home), live.project).project
        link = open_study(project, strangers)
        live.up()
        started = time.monotonic()
        visits = rush(link, strangers)
        ended, answers = time.monotonic(), sum(len(visit.answers) for visit in visits)
        while not is_settled(project, answers):
            assert time.monotonic() < ended + LONGEST_WAIT_SECONDS, "The loop never caught up."
            time.sleep(0.5)
        settled = time.monotonic()
        _check(project, visits)
    seconds = {
        "Agreeing, to the instructions": [v.joining for v in visits if v.joining is not None],
        "The instructions, to the first task": [v.waits[0] for v in visits if v.waits],
        "Saving an answer": [wait for v in visits for wait in v.saving],
        "An answer, to the next task": [wait for v in visits for wait in v.waits[1:]],
    }
    rows = [
        (step, len(taken), *(f"{value:.1f} s" for value in np.percentile(taken, [50, 95])))
        for step, taken in seconds.items()
    ]
    fates = ", ".join(f"{n} {fate}" for fate, n in Counter(v.fate for v in visits).items())
    print(
        f"The {strangers} strangers came and went in {ended - started:.0f} s: {fates}. The last "
        f"mirror and erasure were done {settled - ended:.0f} s later. All {answers} answers that "
        "should remain were in the store and the main project once, under their authors.\n"
    )
    header = "Wait", "Count", "Median", "95th percentile"
    return f"{excerpt(header, rows, header[2:], lambda row: row != rows[0])}\n\nOn {hardware()}."


if __name__ == "__main__":
    publish("rush", main())
