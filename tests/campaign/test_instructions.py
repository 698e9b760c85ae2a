"""People are shown what has changed in the instructions before their next task."""

from tests.campaign.study import CONFIG

CHANGED = "The instructions have changed"
FILLER = " ".join(f"word{n}" for n in range(30))


def edit(study, **fields):
    study.studio.projects.update(study.project.id, **fields)
    study.route()


def instruct(study, html):
    edit(study, expert_instruction=html)


def test_the_changed_words_come_before_the_next_task_once(study):
    instruct(study, f"<p>{FILLER}</p><p>Sarcasm counts as <b>a</b>.</p>")
    ann = study.stranger("ann", 1)
    instruct(study, f"<p>{FILLER}</p><p>Irony counts as <b>a</b>.</p>")
    instruct(study, f"<p>{FILLER}</p><p>Irony counts as <b>b</b>.</p>")
    assert (ann.next_task(), ann.visit()) == ("/changes", CHANGED)
    news = ann.page.partition("What is new")[2].partition("</p>")[0]
    assert "<del>Sarcasm</del> <ins>Irony</ins> counts as <del>a.</del> <ins>b.</ins>" in news
    assert ("… word18" in news, "word17" in news) == (True, False)

    # Another edit while they read is not taken as read.
    instruct(study, f"<p>{FILLER}</p><p>Irony counts as <b>b</b>.</p><img src='example.png'>")
    assert (ann.press("/changes"), "The words are the same" in ann.page) == (CHANGED, True)
    assert ann.press("/changes") == "labelling"
    assert ann.answer()


def test_nobody_is_held_up_by_a_change_that_is_no_news_to_them(study):
    done, working, new = study.stranger("done", 3), study.stranger("ann", 1), study.stranger("bob")
    edit(study, label_config=CONFIG.replace("<Text", '<Header value="Tone"/><Text'))
    assert working.visit() == "labelling"
    instruct(study, "Read it twice.")
    assert [one.visit() for one in (done, working, new)] == ["You are done", CHANGED, "labelling"]


def test_a_change_between_the_page_of_instructions_and_the_first_task_is_shown(study):
    instruct(study, "Read it once.")
    ann = study.stranger("ann")
    assert ann.visit("/instructions") == "Instructions"
    instruct(study, "Read it twice.")
    assert ann.visit() == CHANGED
