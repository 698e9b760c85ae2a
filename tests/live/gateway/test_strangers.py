"""Simulated strangers arrive, label and drop out. STRANGERS=200 makes it the long run."""

import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np

STRANGERS = int(os.environ.get("STRANGERS", 6))
QUOTA = 2
AT_ONCE = max(STRANGERS // 10, 3)
FATES = ("finishes", "leaves after one", "finishes", "withdraws", "never starts", "declines")
TERMS = f"""
consent = "Your labels are simulated."
seats = {STRANGERS}
quota = {QUOTA}
id_parameter = "worker"
completion_code = "DONE"
"""


def test_strangers_arrive_and_drop_out_and_every_answer_ends_on_its_author(lab, site):
    budget = STRANGERS * QUOTA
    link = site.recruit(
        min(budget, 200),
        TERMS,
        irr_percent=0,
        budget=budget,
        sample_strategy="random",
        annotator_strategy="random",
    )
    site.start()
    waits, over = [], threading.Event()

    def loop():
        while not over.is_set():
            if site.woken.wait(1):
                site.woken.clear()
                lab.route(thorough=False)
                over.wait(1)

    def visit(number):
        fate, rng = FATES[number % len(FATES)], random.Random(number)
        visitor = site.visitor(address=f"10.0.{number // 250}.{number % 250}")
        visitor.patience = max(AT_ONCE / 4, 1)
        own = f"{link}?worker=W{number}"
        if fate == "declines":
            return visitor.heading(own)
        assert visitor.join(own) == "Instructions"
        if fate == "never starts":
            return fate
        joined = time.monotonic()
        for answered in range(QUOTA if fate == "finishes" else 1):
            task = visitor.wait_for_task()
            if not answered:
                waits.append(time.monotonic() - joined)
            visitor.answer(task, rng.choice(["Friendly", "Neutral", "Pointed"]))
        if fate == "withdraws":
            del lab.submitted[task["data"]["text"], visitor.user_id]
            return visitor.heading("/withdraw", {})
        return visitor.heading() if fate == "finishes" else fate

    with ThreadPoolExecutor(AT_ONCE + 1) as pool:
        looping = pool.submit(loop)
        try:
            endings = Counter(pool.map(visit, range(STRANGERS)))
        finally:
            over.set()
        looping.result()
    lab.route()
    lab.check()

    fates = Counter(FATES[number % len(FATES)] for number in range(STRANGERS))
    status = lab.json("join", "status")
    assert endings["You are done"] == len(lab.run("join", "pay").split()) == fates["finishes"]
    assert endings["You have withdrawn"] == status["withdrew"] == fates["withdraws"]
    assert status["taken"] == STRANGERS - fates["withdraws"] - fates["declines"]
    assert max(Counter(author for _, author in lab.submitted).values()) == QUOTA
    median, slow = np.percentile(waits, [50, 95])
    print(f"{dict(fates)}: {len(lab.submitted)} answers kept.")
    print(f"From joining to the first task: median {median:.1f} s, 95th percentile {slow:.1f} s.")
