"""Answers with no language model, from the real reader."""

import json

import pytest

from answer.reader.example_questions import ANSWERABLE, UNANSWERABLE
from gfmrag import Index, UsageError
from gfmrag.evaluate.answers import has_answer
from gfmrag.settings import MIN_CONFIDENCE

FILES = {
    "chat.md": "# Ida and Bram, 4 May\n\nIda: I adopted a greyhound last week! Her name is Pepper."
    "\n\nBram: Lovely. I took up the cello in spring.\n\nIda: What piece are you learning?"
    "\n\nBram: A slow sarabande, and badly.",
    "kit.md": "# Field kit\n\nEvery surveyor must carry the following items:\n\n- a compass\n"
    "- a whistle\n- two litres of water\n\nBoots are issued by the depot.",
    "fees.md": "# Mooring\n\nThe mooring fees are as follows:\n\n| Berth | Fee |\n|---|---|\n"
    "| Inner | £40 |\n| Outer | £25 |",
    "notes.txt": "We met on Tuesday. Greta Sandvik has joined as our archivist. She was a "
    "bookbinder before that.",
    "hosts.csv": "Host,Owner,RAM (GB),Warranty\natlas-01,Priya Nair,256,2027-03-01\n"
    "atlas-02,Tom Weir,128,2026-11-15\n",
    "tolls.csv": "Lock,Toll\n" + "".join(f"Lock number {n},{n * 7 % 90}\n" for n in range(90)),
    "bakery.txt": "Helena Marsh founded the bakery. Victor Olay joined as its driver. She retired "
    "to Madeira.\n\nIt is forbidden to smoke near the ovens.\n\nNote: you must sign in.\n\n"
    "Warning: you must wear a hairnet.",
    "pont.md": "# Pont de Valmer\n\nLe pont de Valmer traverse la Sorgue. Sa longueur est de 85 "
    "mètres. Il a été construit par une entreprise de la région.",
    "werft.md": "# Werft Ahlbeck\n\nDie Werft Ahlbeck liegt an der Ostsee. Sie wurde im Jahr 1902 "
    "von Hanna Voss gegründet. Heute baut sie dort kleine Fähren aus Stahl.",
    "мост.md": "# Старый мост\n\nСтарый мост стоит на реке Лиме. Его построил инженер Орлов. "
    "Длина моста составляет 140 метров.",
    "桥.md": "# 石桥\n\n石桥位于城南。这座桥由李春设计。桥长五十米。",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("reader")
    (root / "files").mkdir()
    for name, text in FILES.items():
        (root / "files" / name).write_text(text, encoding="utf-8")
    with Index(root / "index") as index:
        index.add(root / "files")
        yield index


def test_plain_questions_are_answered_with_their_proof(example):
    right = proven = 0
    for question, words, hops in ANSWERABLE:
        answer = example.ask(question)
        assert answer.answered == (answer.confidence >= MIN_CONFIDENCE)
        if answer.answered:
            texts, steps = {hit.id: hit.text for hit in answer.hits}, answer.paths[0].steps
            assert answer.answer in texts[answer.citations[0]]
            assert (answer.answer in steps[-1].quote, steps[-1].document) == (
                True,
                answer.citations[0],
            )
            assert all(step.quote in texts[step.document] for step in steps)
            assert [step.to for step in steps[:-1]] == [step.from_ for step in steps[1:]]
            right += has_answer(answer.answer, words)
            proven += len(steps) == hops
    assert (len(ANSWERABLE), right >= 37, proven >= 37) == (40, True, True)


def test_what_the_files_do_not_say_is_declined(example):
    answers = [example.ask(question) for question in UNANSWERABLE]
    declined = [answer for answer in answers if not answer.answered]
    assert (len(answers), len(declined) >= 13) == (15, True)
    assert not any(answer.answered for answer in answers[:3])
    assert all(each.hits and not (each.paths or each.citations) for each in declined)


def test_a_chain_of_three_ends_at_a_picture(example):
    answer = example.ask(
        "What colour is the tower of the lighthouse kept by the founder of Sable Ropeworks?"
    )
    assert (answer.answer[:13], answer.context) == ("A green tower", "Skerrow Light")
    starts = [step.from_ for step in answer.paths[0].steps]
    assert starts == ["Sable Ropeworks", "Ilse Varn", "Skerrow Light"]


def test_a_path_ends_at_the_subject_where_that_is_the_answer(example):
    (step,) = example.ask("Which pier did Corvane Marine build?").paths[0].steps
    assert (step.from_, step.to, step.reverse) == ("Corvane Marine", "Tessaly Pier", True)


def test_the_threshold_is_the_callers(example, model):
    for question in ("asdf qwerty", "Which lighthouse is the tallest?", "Who is Marit Halvik?"):
        guess = example.ask(question, min_confidence=0)
        assert (guess.answered, guess.quotation, guess.confidence < MIN_CONFIDENCE) == (
            True,
            True,
            True,
        )
    assert not example.ask("Who built Orin Pier?", min_confidence=1).answered
    for wrong in ({"min_confidence": 1.5}, {"min_confidence": 0.5, "model": model}):
        with pytest.raises(UsageError, match="confidence"):
            example.ask("Who built Orin Pier?", **wrong)


@pytest.mark.parametrize(
    "question",
    [
        "Which lighthouse is the tallest?",
        "How many lighthouses are there?",
        "What is the total height of all the lighthouses?",
        "Which lighthouse was lit next after Skerrow Light?",
    ],
)
def test_arithmetic_is_declined_with_its_table(question, example):
    answer = example.ask(question)
    assert (answer.answered, "language model" in answer.answer) == (False, True)
    assert (answer.table.columns[0], answer.hits[0].kind) == ("Lighthouse", "table")


@pytest.mark.parametrize(
    ("question", "sides"),
    [
        ("Which is taller, Skerrow Light or Gannet Rock Light?", ["31", "24"]),
        ("Which was built first, Orin Pier or Tessaly Pier?", ["1887", "1904"]),
        ("Compare the heights of Old Maren Light and Cape Ninian Light", ["27", "42"]),
    ],
)
def test_a_comparison_shows_each_side(question, sides, example):
    answer = example.ask(question)
    assert [words in side.text for words, side in zip(sides, answer.sides, strict=True)] == [
        True
    ] * 2
    assert (len(answer.paths), answer.quotation) == (2, False)


@pytest.mark.parametrize(
    ("question", "said", "context"),
    [
        ("What was Greta Sandvik before she joined?", "bookbinder", "Greta Sandvik"),
        ("What must a surveyor carry?", "two litres of water", "Field kit"),
        ("What is the fee for an outer berth?", "£25", "Berth: Outer; Fee"),
        ("What is the name of Ida's greyhound?", "Ida: I adopted", "4 May"),
        ("What piece is Bram learning?", "sarabande", "What piece are you learning?"),
    ],
)
def test_a_quotation_can_be_understood_alone(question, said, context, folder):
    answer = folder.ask(question)
    assert (said in answer.answer, context in f"{answer.context} {answer.answer}") == (True, True)


def test_a_lead_in_brings_the_table_that_follows(folder):
    answer = folder.ask("What are the mooring fees as follows?")
    assert "Berth: Inner; Fee: £40" in answer.context


def test_a_lead_in_does_not_bring_a_ruled_line(write):
    with Index("index") as index:
        index.add(write("a.txt", f"We run 815 warehouses:\n\n{'_' * 15}\n\n(1) Some are leased."))
        assert index.ask("How many warehouses do we run?").answer == "We run 815 warehouses:"


def test_one_speakers_words_do_not_answer_for_another(folder):
    own, other = (folder.ask(f"When did {name} take up the cello?") for name in ("Bram", "Ida"))
    assert ("in spring" in own.answer, other.confidence < own.confidence - 0.2) == (True, True)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Wann wurde die Werft Ahlbeck gegründet?", "1902"),
        ("Quelle est la longueur du pont de Valmer ?", "85"),
        ("Какова длина Старого моста?", "140"),
        ("这座桥由谁设计？", "李春"),
    ],
)
def test_another_language_is_neither_declined_nor_reranked(question, words, folder):
    answer = folder.ask(question)
    assert (words in answer.answer, "only English" in answer.notes[0]) == (True, True)
    assert (answer.calibrated, answer.certainty) == (False, "doubtful")
    assert folder.search(question, rerank=True).hits == folder.search(question).hits


@pytest.mark.parametrize(
    "question", ["Who owns atlas-03?", "Which has more RAM, atlas-01 or atlas-03?", "🙂"]
)
def test_what_only_looks_alike_is_declined(question, folder):
    assert folder.ask("Who owns atlas-02?").answer == "Tom Weir"
    assert not folder.ask(question).answered


def test_a_pronouns_context_has_everyone_it_may_mean_and_no_other_paragraph(folder):
    retired, smoking = (
        folder.ask(question, min_confidence=0)
        for question in ("Who retired to Madeira?", "Where is it forbidden to smoke?")
    )
    assert "Helena Marsh" in retired.context + retired.answer
    assert ("ovens" in smoking.answer, smoking.context) == (True, "bakery")


def test_the_table_for_arithmetic_is_whole(folder):
    answer = folder.ask("Which lock has the highest toll?")
    assert [row[0] for row in answer.table.rows] == [f"Lock number {n}" for n in range(90)]


def test_flat_search_answers_too(example):
    answer = example.ask("When was Orin Pier built?", scorer="flat")
    assert ("1887" in answer.answer, len(answer.paths[0].steps)) == (True, 1)


def test_the_cited_documents_are_among_however_few_hits(example):
    answer = example.ask("Who founded the firm that built Orin Pier?", 1)
    assert [hit.id for hit in answer.hits] == list(answer.citations[:1])


def test_a_knowledge_graph_answers_by_its_path(index, write):
    index.add(triples=[write("kg.tsv", "ada_vale\tspouse\tbo_lind\nbo_lind\tprofession\tcooper\n")])
    answer = index.ask_facts("the profession of ada_vale 's spouse ?")
    assert (answer.answer.endswith("cooper"), answer.confidence > 0.65) == (True, True)
    assert answer.certainty == "doubtful"
    assert not index.ask_facts("What is the boiling point of lead?").answered


def test_no_raw_row_is_shown_to_a_person(run, example_folder):
    shown = {}
    for command, question in [
        ("ask", "How tall is Skerrow Light?"),
        ("ask", "Which lighthouse is the tallest?"),
        ("search", "Who keeps Skerrow Light?"),
    ]:
        status, shown[question], _ = run(command, question, "--index", example_folder)
        assert (status, "Row:" in shown[question], " | " in shown[question]) == (0, False, False)
    cell, table, hits = shown.values()
    assert "“31”\n    lighthouses — Lighthouse: Skerrow Light; Height (m)\n" in cell
    assert ("No answer" in table, "  Cape Ninian Light   Runa Oake  " in table) == (True, True)
    assert "Keeper: Ilse Varn; First lit: 1878" in hits.partition("Documents")[2]


def test_search_shows_each_hits_matching_sentence(example):
    (hit,) = example.search("When did the ballroom burn down?", 1).hits
    assert hit.excerpts == ("Its ballroom burnt down in 1931.",)


def test_eval_scores_answers(run, example_folder, write):
    rows = [
        {"question": "How tall is Skerrow Light?", "answer": 31},
        {"question": "Who keeps Cape Ninian Light?", "answer": "Runa Smith"},
        {"question": "When was Orin Pier built?", "answer": "x", "answer_aliases": ["1887"]},
        {"question": "asdf qwerty", "answer": "something"},
        {"question": "What is the capital of France?", "answer": None},
        {"question": "Who built Orin Pier?"},
    ]
    out = run("eval", write("q.json", rows), "--index", example_folder, "--json")[1]
    counts = {"answerable": 4, "unanswerable": 1, "short": 3}
    shares = {"right": 50, "trusted": 66.67, "declined": 100, "em": 66.67, "f1": 83.33}
    intervals = (report := json.loads(out))["answers"].pop("intervals")
    assert report == {"answers": counts | shares}
    assert (intervals.keys(), intervals["right"]) == (shares.keys(), [15.0, 85.0])
    shown = run("eval", "q.json", "--index", example_folder)[1]
    assert "declined 100.0 [21, 100]  of 1 questions" in shown


def test_a_clause_is_found_by_its_number_only_where_that_is_all_that_is_asked(index, write):
    index.add(
        write("lease.md", "# Lease\n\n1.1 Rent is due monthly.\n\n2.1 Either side may give notice.")
    )
    index.add(write("loan.md", "# Loan\n\n2.1 Interest is fixed."))
    assert index.ask("What does clause 2.1 of the lease say?").answer.endswith("give notice.")
    assert index.ask("Show section 2.1 of the loan").answer == "2.1 Interest is fixed."
    for question in ("What does clause 2.1 say?", "Who witnessed clause 2.1 of the lease?"):
        assert index.ask(question).confidence < 1


@pytest.fixture(scope="module")
def minutes(tmp_path_factory):
    root = tmp_path_factory.mktemp("minutes")
    (root / "files").mkdir()
    for day, text in {
        "2031-01-09": "Agreed to move the opening of the Larch Hall to 8 September. "
        "The rent for the Larch Hall is £4,200 a month.",
        "2031-03-02": "The Larch Hall is to open on 16 October. The roof is made of zinc.",
        "2031-04-20": "The Larch Hall needs forty more chairs. The café opens on 3 May. "
        "The rent for the Larch Hall was £3,900 a month in 2022.",
    }.items():
        (root / "files" / f"{day}.md").write_text(f"# Trustees\n\n{text}", encoding="utf-8")
    with Index(root / "index") as index:
        index.add(root / "files")
        yield index


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("When is the opening of the Larch Hall?", "16 October"),
        ("When does the Larch Hall open?", "16 October"),
        ("What is the rent for the Larch Hall?", "£4,200"),
        ("To when was the opening of the Larch Hall moved in January 2031?", "8 September"),
    ],
)
def test_a_later_note_overtakes_an_earlier_unless_the_past_is_asked(minutes, question, words):
    assert words in minutes.ask(question).answer


def test_what_was_overtaken_is_shown_and_lowers_the_confidence(minutes):
    answer = minutes.ask("When is the opening of the Larch Hall?")
    assert ("8 September" in answer.notes[0], answer.confidence <= 0.65) == (True, True)
    assert answer.certainty == "doubtful"


def test_one_of_several_amounts_is_not_given_for_their_sum(index, write):
    write("in/invoices.csv", "Client,Month,Amount\nAcme,May,1200\nBoreal,May,800\nAcme,June,500\n")
    write("in/attendance.csv", "Day,People\nMonday,30\nFriday,28\nTotal,58\n")
    index.add("in")
    for question in "What is the total amount invoiced to Acme?", "How much did we invoice Acme?":
        answer = index.ask(question)
        assert (answer.answered, len(answer.table.rows)) == (False, 3)
    assert index.ask("How much did we invoice Acme in June?").answer == "500"
    assert index.ask("How much did we invoice Boreal?").answer == "800"


def test_a_row_that_is_spelt_out_is_looked_up(index, write):
    write("in/rooms.csv", "Room,Seats\nRoom A,10\nRoom B,20\nRoom C,35\n")
    write("in/stock.csv", "Part,Stock\nBolt,70\nBolt washer,15\n")
    index.add("in")
    assert index.ask("How many seats does Room A have?").answer == "10"
    assert index.ask("How much stock of Bolt is there?").answer == "70"


def test_a_later_note_on_something_else_overtakes_nothing(index, write):
    write("in/2024-03-01 plan.md", "The Heron budget is 4,000 pounds. The Osprey lead is Ann Lee.")
    write("in/2024-04-02 plan.md", "The Heron travel budget is 300 pounds.")
    write("in/2024-04-09 plan.md", "The deputy Osprey lead is Bo Chan.")
    index.add("in")
    assert "4,000" in index.ask("What is the Heron budget?").answer
    assert "Ann Lee" in index.ask("Who is the Osprey lead?").answer
