import pytest


@pytest.mark.parametrize("command", [[], ["route"], ["annotators", "set"]])
def test_the_help_shows_no_type_after_a_flag(acal, command):
    shown = acal(*command, "--help").out
    assert ("--help" in shown, "bool" in shown.lower()) == (True, False)
