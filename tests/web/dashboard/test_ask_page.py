"""Setting a language model up in the browser, and following it on the page of other models."""

import pytest

from acal.campaign.ask import ask_model
from acal.store.rows import now
from tests.mock_llm import completion, error, graded, model
from tests.web.dashboard.client import Dashboard, hidden_fields, words
from tests.web.dashboard.projects import BOXES, reconfigure

__all__ = ["model"]

KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def dashboard(fresh, monkeypatch):
    monkeypatch.setenv("ACAL_LLM_API_KEY", KEY)
    return Dashboard(fresh)


def tried(dashboard, model, **more):
    fields = {"endpoint": model.url, "llm": "small", "input_price": "1000", "output_price": "0"}
    back = f"{dashboard.base}judges/ask"
    return dashboard.post("judges/ask/try", back=back, **fields | more).text


def start(dashboard, page):
    return words(dashboard.post("judges/ask/start", **hidden_fields(page, "ask/start")).text)


def test_from_the_prompt_through_the_trial_to_stopping_and_resuming(dashboard, fresh, model):
    assert "Ask a language model" in dashboard.words("judges")
    page = dashboard.words(f"judges/ask?endpoint={model.url}&llm=small")
    assert "How does it come across?" in page
    assert "ACAL_LLM_API_KEY , is sent to this address" in page
    assert ("Start asking" in page, model.requests) == (False, [])

    page = tried(dashboard, model, cap="20")
    assert words(page).count("Pointed (75%)") == len(model.requests) == 5
    assert "So far 0.50 is spent, of a cap of 20.00." in page
    assert KEY not in page
    assert "labelled 5 of 40 tasks" in start(dashboard, page)
    dashboard.post("judges/ask/stop")
    ask_model(fresh)
    assert ("Resume" in dashboard.words("judges"), len(model.requests)) == (True, 5)
    dashboard.post("judges/ask/resume")
    ask_model(fresh)
    page = dashboard.words("judges")
    assert "up to date small has labelled 40 of 40 tasks" in page
    assert "Can a model replace an annotator?" in page


def test_the_card_says_why_it_stopped_and_counts_what_was_no_answer(dashboard, fresh, model):
    model.respond = lambda r: completion("<b>Hm</b>") if r is model.requests[0] else graded(r)
    page = tried(dashboard, model, cap="3")
    assert "No answer (off the list): &lt;b&gt;Hm" in page
    start(dashboard, page)
    ask_model(fresh)
    page = dashboard.words("judges")
    assert "The cap of 3.00 is reached" in page
    assert "1 task got no answer: 1 off the list." in page
    assert "Resume" not in page


def test_nothing_starts_without_a_trial_of_the_prompt_that_was_shown(dashboard, fresh, model):
    page = tried(dashboard, model)
    with fresh.store() as store:
        store.configs.add(store.configs.current().label_config, "Be strict.", now())
    assert "Not done. The instructions or the config have changed" in start(dashboard, page)
    assert "No model is being asked" in dashboard.post("judges/ask/resume").text
    ask_model(fresh)
    assert len(model.requests) == 5


def test_a_refused_form_keeps_what_was_typed(dashboard, fresh, model):
    model.respond = lambda _: error(401, f"Incorrect API key provided: {KEY}")
    page = tried(dashboard, model, cap="7")
    assert ("did not accept the key" in page, KEY in page) == (True, False)
    assert 'name="cap" value="7"' in page
    assert "The cap should be an amount" in tried(dashboard, model, cap="a lot")
    reconfigure(fresh, BOXES)
    assert "blind" in dashboard.http.get(f"{dashboard.base}judges/ask").text
