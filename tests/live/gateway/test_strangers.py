"""A few simulated strangers arrive, label and drop out, under `acal up`."""

from collections import Counter

from tests.live.gateway.rush import Fate, is_settled, open_study, result, rush
from tests.servers import wait_for

STRANGERS = 6


def test_strangers_arrive_and_drop_out_and_every_answer_ends_on_its_author(lab, site):
    lab.create(12)
    lab.run("init", "--project", lab.project)
    link = open_study(lab.attached, STRANGERS)
    lab.up()

    visits = rush(link, STRANGERS)
    for visit in visits:
        lab.submitted |= {pair: result(label) for pair, label in visit.answers.items()}
    wait_for(lambda: is_settled(lab.attached, len(lab.submitted)), "the mirrors and erasures")
    lab.check()

    fates, status = Counter(visit.fate for visit in visits), lab.json("join", "status")
    assert sorted(Counter(author for _, author in lab.submitted).values()) == [1, 2, 2]
    assert len(lab.run("join", "pay").split()) == fates[Fate.FINISHES]
    assert status["withdrew"] == fates[Fate.WITHDRAWS]
    assert status["taken"] == STRANGERS - fates[Fate.WITHDRAWS] - fates[Fate.DECLINES]
