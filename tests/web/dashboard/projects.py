"""Turns a stored campaign into another kind of project."""

import json

from acal.data.results import chosen_values
from tests.campaign.stored_campaign import add_answer

TEXT = '<Text name="text" value="$text"/>'
SPANS = f"""<View>{TEXT}<Labels name="marks" toName="text"><Label value="Who"/>
<Label value="Where"/></Labels><TextArea name="why" toName="text"/></View>"""
BOXES = """<View><Image name="image" value="$image"/><Audio name="audio" value="$audio"/>
<RectangleLabels name="box" toName="image"><Label value="Cat"/></RectangleLabels></View>"""
TREE_AND_NUMBER = f"""<View>{TEXT}<Taxonomy name="topic" toName="text" maxUsages="1">
<Choice value="Food"><Choice value="Fruit"/><Choice value="Bread"/></Choice>
<Choice value="Travel"><Choice value="Rail"/></Choice></Taxonomy>
<Number name="heat" toName="text" min="0" max="100"/></View>"""
PREFERENCE = """<View><Text name="a" value="$a"/><Text name="b" value="$b"/>
<Pairwise name="better" toName="a,b"/></View>"""


def reconfigure(attached, config, data=None):
    """`data` gives a task's data from its number."""
    with attached.store() as store:
        store.configs.current().label_config = config
        for task in store.tasks.all() if data else ():
            task.data = data(task.id)


def part(control, kind, **value):
    return {"from_name": control, "to_name": "text", "type": kind, "value": value}


def span(start, end, label):
    return part("marks", "labels", start=start, end=end, labels=[label])


def submit(attached, task, results, **details):
    """`results` is by annotator."""
    with attached.store() as store:
        for annotator in results:
            add_answer(store, task, annotator, "Neutral", **details)
        for answer in store.answers.of_tasks([task]):
            if (result := results.get(answer.annotator_id)) is not None:
                answer.result, answer.choices = result, json.dumps(chosen_values(result))
