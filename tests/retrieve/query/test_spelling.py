def test_a_shared_stem_gives_an_inflection_but_no_far_off_word(index, dataset):
    index.add(dataset({"a": "\nA vaginal birth. The hawsers were spliced.", "b": "\nWidening."}))
    for question, notes in [
        ("Pagination options", ()),
        ("Riden is where?", ()),
        ("Who is splicnig the hawsers?", ('Read "splicnig" as "spliced".',)),
    ]:
        assert index.search(question).notes == notes


def test_a_plural_that_the_index_lacks_is_no_typo(index, dataset):
    index.add(dataset({"a": "Prices\nIt costs ten bucks."}))
    assert index.search("two buckets").notes == ()
    assert index.search("two buckz").notes == ('Read "buckz" as "bucks".',)
