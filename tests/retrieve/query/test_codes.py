from gfmrag.retrieve.query.codes import respelt_codes

PARTS = {
    "x": "\nThe AB-1200-X pump gives 40 bar.",
    "y": "\nThe AB-1200-Y pump gives 60 bar.",
    "joined": "\nFit the ZK450T valve, or the QT\N{NON-BREAKING HYPHEN}77.",
    "sizes": "\nA 15mm bolt holds 510kg. Use firmware FW-3.2.",
}
WRITTEN = {
    "AB1200Y": "AB-1200-Y",
    "ab-1200y": "AB-1200-Y",
    "AB_1200X": "AB-1200-X",
    "ZK-450-T": "ZK450T",
    "QT77": "QT\N{NON-BREAKING HYPHEN}77",
    "FW3.2": "FW-3.2",
}


def test_a_code_is_found_with_other_hyphens_but_no_other_letters(index, dataset, store):
    index.add(dataset(PARTS))
    with store.read() as view:
        for typed, written in WRITTEN.items():
            assert respelt_codes(f"What is {typed}?", view) == {typed: written}
        for typed in ("AB-1200-Y", "AB1200Z", "AB1200", "1.5mm", "5-10kg", "FW-32", "FW_3"):
            assert respelt_codes(f"What is {typed}?", view) == {}
    result = index.search("What does the AB1200Y give?")
    assert (result.hits[0].id, result.notes) == ("y", ('Read "AB1200Y" as "AB-1200-Y".',))
