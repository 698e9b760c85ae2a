"""Notes are values. Each front words their fixes, and the library words none."""

import ast
import copy
import pickle
import re
from pathlib import Path

import pytest

import acal
from acal.cli.fixes import worded
from acal.errors import AcalError, Action, Change, Do, Note, Use
from acal.web.dashboard.fixes import fixes
from tests.release.surface import commands
from tests.test_manual import is_accepted

SOURCE = Path(acal.__file__).parent
NO_TASKS = Note("There are no tasks.", Do("Import some", Action.IMPORT_TASKS))


@pytest.mark.parametrize(
    ("fix", "python", "terminal", "browser"),
    [
        (
            Do("Attach it again", Action.ATTACH_AGAIN, 7),
            "Attach it again.",
            "Attach it again with `acal init --project 7`.",
            [("Attach it again.", "detach")],
        ),
        (
            Change("Raise the budget", "budget"),
            "Raise the budget.",
            "Raise the budget with `acal set budget=VALUE`.",
            [("Raise the budget.", "settings#budget")],
        ),
        (
            Use("Choose one", question=...),
            "Choose one with `question=...`.",
            "Choose one with --question.",
            [("Choose one.", None)],
        ),
        (
            Use("Read it", annotator_column=["a b", "$c"], items=None),
            "Read it with `annotator_column=['a b', '$c']` and without `items=`.",
            "Read it with --annotator-column 'a b' --annotator-column '$c' and without --items.",
            [],
        ),
    ],
)
def test_each_front_words_a_fix(fix, python, terminal, browser):
    note = Note("It failed.", fix)
    assert (note, worded(note)) == (f"It failed. {python}", f"It failed. {terminal}")
    assert list(fixes(note)) == browser


def test_fixes_survive_another_process_a_copy_some_context_and_the_store():
    for note in (
        pickle.loads(pickle.dumps(AcalError(NO_TASKS))).note,
        copy.deepcopy(NO_TASKS),
        Note.loads(NO_TASKS.dumps()),
    ):
        assert (note, note.cause, note.fixes) == (NO_TASKS, NO_TASKS.cause, NO_TASKS.fixes)
    assert worded(NO_TASKS.then("Nothing is routed.")) == (
        "There are no tasks. Nothing is routed. Import some with `acal import FILE`."
    )
    assert worded(NO_TASKS.after("Not started.")) == (
        "Not started. There are no tasks. Import some with `acal import FILE`."
    )


@pytest.mark.parametrize("cause", ["A release stored this.", '{"cause": "a text of a user"'])
def test_a_note_without_fixes_is_read_back_as_it_was(cause):
    assert Note.loads(Note(cause).dumps()) == cause


def test_every_action_is_a_command_that_exists():
    sentences = " ".join(worded(Note("", Do("Do it", action))) for action in Action)
    named = re.findall(r"`(acal .*?)`", sentences)
    assert named
    assert [command for command in named if not is_accepted(command)] == []


def nodes(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def test_every_option_that_a_fix_names_is_a_flag():
    options = {
        keyword.arg
        for path in SOURCE.rglob("*.py")
        for node in nodes(path)
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Use"
        for keyword in node.keywords
        if keyword.arg
    }
    named = set(re.findall(r"--[\w-]+", worded(Note("", Use("", **dict.fromkeys(options, ...))))))
    assert named
    assert named - {word for line in commands() for word in line.split()} == set()


def test_no_library_code_names_a_command_or_a_flag():
    found = []
    for path in SOURCE.rglob("*.py"):
        # A migration must know what a release wrote, and a model's card is a manual of its own.
        if {"cli", "web", "migrations", "model_export.py"} & set(path.relative_to(SOURCE).parts):
            continue
        every = list(nodes(path))
        docstrings = {node.value for node in every if isinstance(node, ast.Expr)}
        found += [
            f"{path.relative_to(SOURCE)}:{node.lineno}"
            for node in every
            if isinstance(node, ast.Constant)
            and node not in docstrings
            and re.search(r"`acal |(?<![\w-])--[a-z]", str(node.value))
        ]
    assert found == []
