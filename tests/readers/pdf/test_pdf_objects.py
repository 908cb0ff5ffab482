"""What ReportLab cannot write: tags, layers, and fonts with codes of their own."""


def raw_pdf(content, font="", root="", page="", extra=""):
    """PDFium rebuilds the missing table of objects."""
    return f"""%PDF-1.7
1 0 obj <</Type/Catalog/Pages 2 0 R {root}>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R {page}
/Resources<</Font<</F 5 0 R>>/Properties<</L 6 0 R>>>>>> endobj
4 0 obj <</Length {len(content)}>> stream
{content}
endstream endobj
5 0 obj <</Type/Font/Subtype/Type1/BaseFont/Helvetica {font}>> endobj
{extra}
trailer <</Root 1 0 R>>
%%EOF"""


def line(y, text):
    return f"BT /F 10 Tf 50 {y} Td ({text}) Tj ET "


def mapped(*codes):
    """Let a, b, c and so on stand for these characters."""
    return f"/Encoding<</Differences[97{''.join(f'/uni{code:04X}' for code in codes)}]>>" + (
        f"/FirstChar 32/LastChar 127/Widths[{'550 ' * 96}]"
    )


def test_a_tagged_heading_needs_no_larger_type(read, write):
    content = f"/H1<</MCID 0>>BDC {line(700, 'Dredging')} EMC {line(687, 'It began in May.')}"
    tree = """6 0 obj <</Type/StructTreeRoot/K[7 0 R]/ParentTree<</Nums[0[7 0 R]]>>>> endobj
7 0 obj <</Type/StructElem/S/H1/P 6 0 R/Pg 3 0 R/K 0>> endobj"""
    root = "/MarkInfo<</Marked true>>/StructTreeRoot 6 0 R"
    (found,), _ = read(write("a.pdf", raw_pdf(content, "", root, "/StructParents 0", tree)))
    assert (found.headings, found.text) == (("Dredging",), "It began in May.")


def test_a_layer_that_is_off_is_hidden(read, write):
    content = f"{line(700, 'It began in May.')} /OC /L BDC {line(600, 'Secret words')} EMC"
    root = "/OCProperties<</OCGs[6 0 R]/D<</OFF[6 0 R]>>>>"
    layer = "6 0 obj <</Type/OCG/Name(Notes)>> endobj"
    (found,), warnings = read(write("a.pdf", raw_pdf(content, root=root, extra=layer)))
    assert (found.text, warnings) == ("It began in May.", ["Left out: hidden text."])


def test_private_codes_are_symbols_or_bullets(read, write):
    file = raw_pdf(line(700, "a GIVE 5 bG IF c 3 IN THE MORNING"), mapped(0xF0B7, 0xF06D, 0xF0B3))
    assert read(write("a.pdf", file))[0][0].text == "• GIVE 5 µG IF ≥ 3 IN THE MORNING"


def test_hebrew_is_read_from_the_right(read, write):
    file = raw_pdf(line(700, "1931 gfe  dcba"), mapped(*map(ord, "שלוםגשר")))
    assert read(write("a.pdf", file))[0][0].text == "שלום גשר 1931"
