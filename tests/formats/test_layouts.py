"""Ordinary shapes are read unasked, and a doubt comes with readings that work."""

import itertools

import pytest

from acal.errors import AcalError
from acal.formats.reader import read
from acal.formats.readings import UnclearLayoutError
from tests.formats.samples import TEAM, TEAM_ROWS, TEXTS, by_text, lines, noted, sheet, votes
from tests.formats.test_containers import workbook

ITEMS = list(enumerate(TEXTS))
OTHER = {"rude": "late", "polite": "early"}


def doubt(source, **options):
    with pytest.raises(UnclearLayoutError) as caught:
        read(source, **options)
    return caught.value


def readings(source, **options):
    return [read(source, **options | one.options) for one in doubt(source, **options).readings]


def people(annotations):
    return list(annotations.annotators.index)


def wide(*names, beside=()):
    rows = (
        (n, text, *(TEAM[who][n] for who in TEAM), *(c[n] for c in beside)) for n, text in ITEMS
    )
    return sheet(("id", "text", *names), *rows)


def own_sheet(who, *header):
    return [header or ("id", "text", "label"), *((n, text, TEAM[who][n]) for n, text in ITEMS)]


def test_a_doubt_shows_the_first_rows_and_each_readings_counts_and_keywords(save):
    rows = [(f"w{ord(who[0])}x{who}9", 200 + n, label) for n, _, who, label in TEAM_ROWS]
    error = doubt(save(sheet(*rows)))
    assert error.first_rows[:2] == [["column1", "column2", "column3"], ["w97xana9", "200", "rude"]]
    first, swapped = error.readings
    assert "3 annotators, 4 items, 12 answers" in first.summary
    assert "4 annotators, 3 items, 12 answers" in swapped.summary
    assert first.first_answers[0] == ["200", "w97xana9", "column3", "rude"]
    assert "`item_column='column2'`, `annotator_column='column1'`" in str(error)


@pytest.mark.parametrize(
    "names",
    [
        ("jsmith", "mkowalski", "tnguyen"),
        ("张伟", "王芳", "李娜"),
        ("JS", "MS", "AB"),
        ("A3SUM7KD82LQ1", "A1ROW9TT20XZ4", "AKQWNPBCXLMZT"),
        ("label_1", "label_2", "label_3"),
        ("sentiment_Ana", "sentiment_Ben", "sentiment_Cal"),
    ],
)
def test_people_are_known_by_many_kinds_of_name(save, names):
    gold = TEAM["ana"]
    assert people(read(save(wide(*names, "label_gold", beside=[gold])))) == list(names)


def test_columns_of_plain_words_could_be_one_persons_questions(save):
    path = save(wide("food", "service", "ambience"))
    assert "one person's several answers" in doubt(path).problem
    assert people(readings(path)[0]) == ["food", "service", "ambience"]


def test_a_majority_under_any_name_is_no_annotator_and_someone_who_agrees_is_not_dropped(save):
    given = list(itertools.product("xy", repeat=3)) * 3
    rows = [(n, *own, max(own, key=own.count)) for n, own in enumerate(given)]
    assert people(read(save(sheet(("id", *TEAM, "outcome"), *rows)))) == list(TEAM)
    assert list("abc") in map(people, readings(save(sheet(("id", *"abcd"), *rows))))
    agreed = save(sheet(("id", *TEAM, "xiaolei"), *((n, *"xy"[n % 2] * 4) for n in range(8))))
    assert people(readings(agreed)[0]) == [*TEAM, "xiaolei"]


def test_someone_who_answered_one_of_two_questions_is_kept(save):
    header = ("id", "tone_ana", "time_ana", "tone_ben", "time_ben", "tone_cal")
    rows = (
        (n, a, OTHER[a], b, OTHER[b], c)
        for n, (a, b, c) in enumerate(zip(*TEAM.values(), strict=True))
    )
    annotations = read(save(sheet(header, *rows)))
    assert (len(votes(annotations, "tone")), len(votes(annotations, "time"))) == (12, 8)


def test_people_above_their_questions_in_two_rows_of_headings(save):
    rows = (
        (n, a, OTHER[a], b, OTHER[b])
        for n, (a, b, _) in enumerate(zip(*TEAM.values(), strict=True))
    )
    content = sheet(("", "ana", "", "ben", ""), ("id", "tone", "when", "tone", "when"), *rows)
    assert votes(read(save(content)), "when")[:2] == [("0", "ana", "late"), ("0", "ben", "late")]


def test_headings_whose_parts_could_both_be_people_are_offered_both_ways(save):
    header = ("id", "west_early", "west_late", "south_early", "south_late")
    path = save(sheet(header, *((n, *f"{n:04b}") for n in range(16))))
    assert {("west", "south"), ("early", "late")} <= {tuple(people(one)) for one in readings(path)}


def test_items_on_which_all_raters_agree_are_kept(save):
    content = "rater,item1,item2,item3,item4\nana,yes,no,no,maybe\nben,yes,no,no,maybe\nmean,,,,\n"
    assert "2 annotators, 4 items, 8 answers" in read(save(content)).read_as


def test_a_sparse_matrix_keeps_its_first_rows(save):
    content = ",1,,,,2\n1,,,,1,\n" + "1,2,1,2,1,1\n2,2,1,2,2,2\n" * 4
    assert "6 annotators, 10 items, 52 answers" in read(save(content)).read_as


def test_a_first_row_that_could_be_a_header_or_answers(save):
    path = save("1,2\n2,2\n1,1\n1,2\n2,1\n")
    assert [len(one.items) for one in readings(path)][:2] == [4, 5]


def test_na_in_a_matrix_from_r_is_a_gap_among_numbers_and_a_doubt_among_words(save):
    content = '"","ana","ben"\n"1",{0},NA\n"2",{1},{1}\n"3",{0},{1}\n'
    assert len(read(save(content.format(1, 2))).table) == 5
    with pytest.raises(AcalError, match="row 2: 'NA' could be a label"):
        read(save(content.format("rude", "fine")))


def test_a_gold_label_is_not_taken_for_the_answers(save):
    rows = [(n, who, TEAM["ana"][n], label) for n, _, who, label in TEAM_ROWS]
    path = save(sheet(("item_id", "rater", "label", "response"), *rows))
    assert [one.question().name for one in readings(path)] == ["label", "response"]


def test_a_column_can_name_the_question(save):
    rows = [(n, who, q, x) for n, _, who, label in TEAM_ROWS for q, x in (("a", label), ("b", "x"))]
    path = save(sheet(("item_id", "rater", "aspect", "label"), *rows))
    assert [len(one.questions) for one in readings(path)] == [1, 2]
    assert len(votes(read(path, question_column="aspect"), "a")) == 12


def test_rejected_answers_are_left_out(save):
    rows = [(n, who, label, "approved") for n, _, who, label in TEAM_ROWS]
    content = sheet(("item_id", "rater", "label", "status"), *rows, (0, "dee", "rude", "Rejected"))
    assert "12 answers. Left out: 1 rejected answer" in read(save(content)).read_as


def test_answers_with_no_annotator_are_not_one_persons_several_labels(save):
    assert len(read(save(sheet(("id", "label"), *((r[0], r[3]) for r in TEAM_ROWS)))).table) == 12
    assert "several labels" in doubt(save("id,label\n1,a\n1,b\n2,a\n2,c\n")).problem


def test_a_sheet_for_each_person_beside_other_sheets(save):
    sheets = {who: own_sheet(who) for who in TEAM} | {"Final": own_sheet("ana"), "Help": [["Hi"]]}
    annotations = read(save(workbook(**sheets)))
    assert by_text(annotations) == TEAM
    assert noted(annotations, "and not 'Final', 'Help'")
    assert people(read(save(workbook(**sheets)), sheet=["ana", "Final"])) == ["ana", "Final"]
    with pytest.raises(AcalError, match="no sheet 'dee'"):
        read(save(workbook(**sheets)), sheet="dee")


def test_the_only_sheet_of_answers_may_be_called_final(save):
    rows = [("id", *TEAM), *((n, *(x[n] for x in TEAM.values())) for n, _ in ITEMS)]
    assert people(read(save(workbook(Help=[["Rules"], ["Be fair"]], Final=rows)))) == list(TEAM)


def test_a_sheet_for_each_question_loses_no_answers_as_repeats(save):
    def question(word):
        return [("id", *TEAM), *((n, *(word(x[n]) for x in TEAM.values())) for n, _ in ITEMS)]

    path = save(workbook(Tone=question(str), When=question(OTHER.get)))
    assert [one.question().labels for one in readings(path)][:2] == [
        ("polite", "rude"),
        ("early", "late"),
    ]


def test_copies_keep_a_question_on_which_all_agree_and_leave_the_items_own_data(save):
    def copy(who):
        rows = ((text, "bus", ["yes", "no"][n % 2], TEAM[who][n]) for n, text in ITEMS)
        return save(sheet(("text", "topic", "english", "tone"), *rows), f"{who}.csv")

    assert [q.name for q in read(list(map(copy, TEAM))).questions] == ["english", "tone"]


def test_copies_with_no_ids_line_up_by_their_order_on_request(save):
    files = [save(sheet(("tone", "when"), *((x, OTHER[x]) for x in TEAM[w])), w) for w in TEAM]
    assert doubt(files).readings[0].options == {"annotator_per_file": True}
    assert votes(readings(files)[0], "tone")[:2] == [("1", "ana", "rude"), ("1", "ben", "rude")]


def test_the_path_to_nested_answers_can_be_named(save):
    cases = [
        {"text": t, "rated": {"tone": {"each": [x[n] for x in TEAM.values()]}}} for n, t in ITEMS
    ]
    path = save({"annotations": [{"metric": "tone"}], "cases": cases})
    assert doubt(path).readings[0].options == {"answers": "cases.rated.tone.each"}
    assert list(by_text(readings(path)[0]).values()) == list(TEAM.values())
    with pytest.raises(AcalError, match=r"nothing at 'cases\.x'.*'cases\.rated\.tone\.each'"):
        read(path, answers="cases.x")


def test_lists_of_who_chose_each_label(save):
    def chose(n, label):
        return [{"annotator": who} for who in TEAM if TEAM[who][n] == label]

    path = save(lines({"text": t} | {x: chose(n, x) for x in OTHER} for n, t in ITEMS))
    assert by_text(readings(path)[0]) == TEAM


@pytest.mark.parametrize(
    "inner",
    [
        lambda n: [{"name": who, "tone": TEAM[who][n]} for who in TEAM],
        lambda n: {"annotator_id": list(TEAM), "label": [x[n] for x in TEAM.values()]},
    ],
)
def test_nested_answers_name_their_people_in_many_ways(save, inner):
    assert by_text(read(save([{"text": t, "annotations": inner(n)} for n, t in ITEMS]))) == TEAM


def test_an_empty_list_of_labels_is_an_answer(save):
    record = {"id": 1, "annotations": [["rude"], [], ["late"]], "anon_annotators": list(TEAM)}
    assert [row[1:] for row in votes(read(save([record])), "label.rude")] == [
        ("ana", "yes"),
        ("ben", "no"),
        ("cal", "no"),
    ]


def test_an_object_or_a_file_name_is_never_a_label(save):
    rows = [{"item_id": n, "rater": who, "label": {"x": 1}} for n, _, who, _ in TEAM_ROWS]
    with pytest.raises(AcalError, match="row 1: 'label' holds an object"):
        read(save(rows))
    rows = [(n, who, f"{who}{n}.txt") for n, _, who, _ in TEAM_ROWS]
    assert (
        "does not seem to hold labels"
        in doubt(save(sheet(("id", "rater", "label"), *rows))).problem
    )


def qualtrics(*responses):
    own = ("StartDate", "Status", "ResponseId")
    ids = [f'{{"ImportId": "{name}"}}' for name in (*own, "QID1", "QID2", "QID3")]
    return sheet((*own, "Q1", "Q2", "Q3"), ("Start Date", "", "Response ID", *TEXTS[:3]), ids,
                 *(("", 0, f"R_{n}", *given) for n, given in enumerate(responses)))  # fmt: skip


def test_qualtrics_codes_for_no_answer_and_for_several_choices(save):
    annotations = read(save(qualtrics((1, 2, -99), (3, 2, 1))))
    assert (annotations.question().labels, len(annotations.table)) == (("1", "2", "3"), 5)
    annotations = read(save(qualtrics(("1,2", 2, 1), (1, "1,2", 2))))
    assert [label for *_, label in votes(annotations, "label.2")][:2] == ["yes", "no"]


def test_the_marks_of_a_quiz_are_no_items(save):
    header = [name for t in TEXTS for name in (t, f"{t} [Score]", f"{t} [Feedback]")]
    rows = (("", who, 3, *(c for x in TEAM[who] for c in (x, "1.00 / 1", ""))) for who in TEAM)
    assert (
        by_text(read(save(sheet(("Timestamp", "Username", "Total score", *header), *rows)))) == TEAM
    )
