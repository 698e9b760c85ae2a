import copy
import pickle

import pytest

from acal.errors import AcalError, Advice


def test_a_fix_is_worded_for_each_front_and_survives_another_process():
    error = AcalError("No tasks.", terminal="Run `acal import`.", browser="Import.", page="import")
    for advice in (pickle.loads(pickle.dumps(error)).advice, copy.deepcopy(error.advice)):
        assert advice == str(error) == "No tasks. Run `acal import`."
        assert (advice.cause, advice.browser, advice.page) == ("No tasks.", "Import.", "import")
    wrapped = AcalError(error.advice.after("Not started."))
    assert str(wrapped) == "Not started. No tasks. Run `acal import`."
    assert wrapped.advice.browser == "Import."


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("It has no texts. Check it, or pass --text-column.", "It has no texts."),
        ("It is gone. Run `acal init`. Answers are kept.", "It is gone. Answers are kept."),
        ("No such label. Choose '--none' or a well--known one.", None),
    ],
)
def test_the_browser_drops_what_a_stored_message_says_of_commands(message, shown):
    assert Advice(message).browser_cause == (shown or message)
