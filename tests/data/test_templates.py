"""Every template that ships with the installed Label Studio."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from acal.data.label_config import LabelConfig
from acal.data.results import chosen_values
from tests.data.results import Submission, part, tabulated

FOLDER = Path(find_spec("label_studio").submodule_search_locations[0]) / "annotation_templates"
NAMES = sorted(str(path.parent.relative_to(FOLDER)) for path in FOLDER.rglob("config.yml"))


def template(name):
    """Its config, and the example task that a comment in it may hold."""
    xml = yaml.safe_load((FOLDER / name / "config.yml").read_text(encoding="utf-8"))["config"]
    example = re.search(r"<!--\s*(\{.*?\})\s*-->", xml, re.DOTALL)
    try:
        task = json.loads(example[1]) if example else {}
    except ValueError:
        task = {}
    return LabelConfig.parse(xml), task.get("data", task)


def test_the_templates_are_found():
    assert len(NAMES) >= 69


@pytest.mark.parametrize("name", NAMES)
def test_a_template_is_served_and_its_answers_read_back(name):
    config, data = template(name)
    config.check()
    assert config.text_fields or config.media_fields
    assert config.questions() or "asks no question" in config.limits[0]
    copy = config.shown_data(data)
    assert copy.keys() == config.shown_fields
    assert config.content(copy) == config.content(data)
    assert config.controls_for(copy) == config.controls_for(data)
    answers = {question.name: question.labels[-1] for question in config.questions()}
    result = config.result(answers)
    assert all(part["to_name"] for part in result)
    assert config.answers(chosen_values(result)) == answers


def test_a_chat_is_read_as_well_as_the_instructions_above_it():
    config, _ = template("chat/chat_llm_eval")
    task = {"text": "Judge it.", "chat": [{"role": "user", "content": "Hello"}]}
    assert config.text(task) == ("Judge it.", "user: Hello")


def test_a_rating_without_a_target_is_about_the_only_object():
    config, _ = template("generative-ai/chatbot-assessment")
    assert config.result({"likert_scale": "7"})[0]["to_name"] == "dialogue"


def test_search_results_from_the_data_are_options():
    config, data = template("ranking-and-scoring/serp-ranking")
    result = [part("dynamic_choices", choices=[["result1", "result11"]])]
    table = tabulated(config, [Submission("1", "ann", result)], {"1": data}).table
    labels = dict(zip(table["question"], table["label"], strict=True))
    assert labels["dynamic_choices.result11"] == "yes"
    assert labels["dynamic_choices.result12"] == "no"
