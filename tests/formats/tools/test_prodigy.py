import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from tests.formats.samples import TEAM, TEXTS, by_text, lines, noted, votes

OPTIONS = [{"id": "rude"}, {"id": "polite"}]
TOWN = {"start": 0, "end": 3, "label": "TOWN"}


def card(view, who="a", text="Ely is far", **more):
    own = {"_input_hash": len(text), "_task_hash": 1, "_view_id": view, "_annotator_id": who}
    return {"text": text, "answer": "accept"} | own | more


def review(view, versions, text="Ely is far", **decision):
    versions = [card(view, people[0], text, sessions=people, **given) for people, given in versions]
    return card("review", "judge", text, view_id=view, versions=versions, **decision)


def marked(found):
    return found.spans[["annotator_id", "label", "end"]].to_numpy().tolist()


def test_a_review_holds_the_peoples_answers_and_a_final_label(save):
    def versions(n):
        labels = {given[n] for given in TEAM.values()}
        return [
            ([who for who in TEAM if TEAM[who][n] == x], {"options": OPTIONS, "accept": [x]})
            for x in sorted(labels)
        ]

    cards = [
        review("choice", versions(n), text, options=OPTIONS, accept=["polite"])
        for n, text in enumerate(TEXTS)
    ]
    cards[0]["answer"] = "ignore"
    found = read(save(lines(cards)))
    assert by_text(found) == TEAM
    assert found.final_labels["label"].tolist() == ["polite"] * 3


def test_a_review_of_cards_to_accept_or_reject(save):
    versions = [
        ([w], {"label": "RUDE", "answer": a}) for w, a in (("a", "accept"), ("b", "reject"))
    ]
    versions += [(["c", "d"], {"label": "RUDE", "answer": "ignore"})]
    first = review("classification", versions, label="RUDE", answer="reject")
    second = first | {"versions": [first | {"sessions": ["judge"]}], "answer": "accept"}
    for content, final in ((first, "no"), (second, "yes")):
        found = read(save(lines([content])))
        assert votes(found, "RUDE") == [("10", "a", "yes"), ("10", "b", "no")]
        assert found.final_labels["label"].tolist() == [final]
        assert "2 ignored or rejected cards" in found.read_as


def test_a_review_of_spans_beside_a_card_that_was_not_reviewed(save):
    versions = [(["a", "b"], {"spans": [TOWN]}), (["c"], {"spans": []})]
    cards = review("ner_manual", versions, spans=[TOWN]), card("ner_manual", "d", spans=[])
    found = read(save(lines(cards)))
    assert marked(found) == [["a", "TOWN", 3], ["b", "TOWN", 3]]
    assert sorted(found.annotators.index) == ["a", "b", "c", "d"]


def test_no_tick_answers_a_multiple_choice(save):
    shown = {"options": OPTIONS, "config": {"choice_style": "multiple"}}
    versions = [(["a"], shown | {"accept": ["rude"]}), (["b"], shown | {"accept": []})]
    found = read(save(lines([review("choice", versions, **shown, accept=["rude", "polite"])])))
    assert votes(found, "label.rude") == [("10", "a", "yes"), ("10", "b", "no")]
    assert found.final_labels["label"].tolist() == ["yes", "yes"]


@pytest.mark.parametrize("view", ["blocks", "relations", "spans_manual", None])
def test_marked_spans_are_no_yes(save, view):
    more = {"relations": [{"head": 0, "child": 2}]} if view == "relations" else {}
    cards = [card(view, "a", spans=[TOWN], **more), card(view, "b", spans=[], **more)]
    found = read(save(lines([*cards, card(view, "c", spans=[], answer="reject")])))
    assert not found.questions
    assert marked(found) == [["a", "TOWN", 3]]
    assert list(found.annotators.index) == ["a", "b"]
    assert noted(found, "relations are not read") == (view == "relations")


def test_blocks_may_hold_a_choice_and_spans(save):
    found = read(save(lines([card("blocks", options=OPTIONS, accept=["rude"], spans=[TOWN])])))
    assert votes(found) == [("10", "a", "rude")]
    assert marked(found) == [["a", "TOWN", 3]]


def test_a_choice_about_a_highlighted_span_is_an_item_of_its_own(save):
    cards = [
        card("choice", options=OPTIONS, accept=[label], spans=[TOWN | {"end": n}], _task_hash=n)
        for n, label in ((3, "rude"), (6, "polite"))
    ]
    found = read(save(lines(cards)))
    assert votes(found) == [("3", "a", "rude"), ("6", "a", "polite")]
    assert not found.span_questions


@pytest.mark.parametrize(
    "unknown",
    [
        card("blocks", user_input="Curt"),
        card("html", warmth=3),
        card("text_input", user_input="Curt"),
        card("image_manual", spans=[{"label": "BUS", "points": [[0, 0], [1, 1]]}]),
        card("audio_manual", audio_spans=[{"start": 0.5, "end": 2.0, "label": "BUS"}]),
        card("compare", mapping={"A": "accept", "B": "reject"}),
    ],
)
def test_other_cards_are_refused(save, unknown):
    with pytest.raises(AcalError, match=f"row 1: this '{unknown['_view_id']}' card.*label_column="):
        read(save(lines([unknown])))


def test_a_field_of_a_custom_card_can_be_named(save):
    cards = [card("html", "a", warmth=3), card("html", "b", warmth=1)]
    cards += [card("html", "c", warmth=2, answer="ignore")]
    found = read(save(lines(cards)), label_column="warmth")
    assert votes(found) == [("10", "a", "3"), ("10", "b", "1")]


def test_a_file_of_ignored_cards_holds_no_answers(save):
    with pytest.raises(AcalError, match="holds no answers"):
        read(save(lines([card("text", answer="ignore")])), annotator_per_file=True)
