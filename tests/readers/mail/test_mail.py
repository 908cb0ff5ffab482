import base64
import io
from email.message import EmailMessage

import pytest
from PIL import Image

from gfmrag import Filter
from gfmrag.records import Link

ANA, BEN = "Ana Roe <ana@kell.example>", "Ben Oru <ben@kell.example>"
ASKED = "Can the ferry take 40 crates of rope on Friday morning?"
WROTE = f"On Tue, 10 Jun 2025 at 09:00, {ANA} wrote:"
OUTLOOK = f"From: {ANA}\nSent: Tuesday, June 10, 2025 9:00 AM\nTo: {BEN}\nSubject: Rope"


def mail(text, number=1, html=None, **headers):
    """The first message is Ana's, and each later one is Ben's reply to the one before."""
    message = EmailMessage()
    usual = {"from": ANA, "to": BEN, "subject": "Rope", "message-id": f"<{number}@kell>"}
    usual["date"] = f"{9 + number} Jun 2025 09:00:00 +0100"
    if number > 1:
        usual |= {"from": BEN, "to": ANA, "subject": "RE: Rope"}
        usual["in-reply-to"] = f"<{number - 1}@kell>"
    for key, value in (usual | headers).items():
        message[key] = value
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    return message


def mailbox(*messages):
    return b"".join(b"From x Tue Jun 10 09:00:00 2025\n" + bytes(m) + b"\n" for m in messages)


def text_of(documents):
    return "\n".join(each.text for each in documents)


def png():
    Image.new("RGB", (64, 64), "red").save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def test_headers_are_text_metadata_and_filters(read, write, index):
    path = write("in/a.eml", bytes(mail("Yes.", 2, cc='"Öst, Zoë" <zoe@kell.example>')))
    (document,), warnings = read(path)
    assert (document.title, document.speakers, warnings) == ("Rope", ("Ben Oru",), [])
    assert document.text == (
        f"From: {BEN}\nTo: {ANA}\nCc: Öst, Zoë <zoe@kell.example>\nDate: 2025-06-11\n\nYes."
    )
    assert document.links == (Link("RE: Rope", "1@kell"),)
    index.add("in")
    for key, value, count in [
        ("from", "ben oru", 1),
        ("from", "ben@kell.example", 1),
        ("from", "Ana Roe", 0),
        ("cc", "Öst, Zoë", 1),
        ("date", "2025-06-11", 1),
    ]:
        assert len(index.search("rope", where=Filter(metadata={key: value})).hits) == count


QUOTING = {
    "marks": (f"It can.\n\n{WROTE}\n> Can the ferry take 40 crates\n> of rope on Friday morning?",),
    "wrapped": (f"It can.\n\n{WROTE.replace('<', '<' + chr(10))}\n\n> {ASKED}",),
    "below": (f"{WROTE}\n> {ASKED}\n\nIt can.",),
    "german": (f"It can.\n\nAm 10.06.2025 um 09:00 schrieb Ana Roe:\n> {ASKED}",),
    "outlook": (f"It can.\n\n-----Original Message-----\n{OUTLOOK}\n\n{ASKED}",),
    "outlook html": ("x", f"<p>It can.</p><hr><p>{OUTLOOK.replace(chr(10), '<br>')}<p>{ASKED}"),
    "blockquote": (
        "x",
        f"It can.<div>{WROTE.replace('<', '&lt;')}<br></div><blockquote>{ASKED}</blockquote>",
    ),
}


@pytest.mark.parametrize("form", QUOTING)
def test_a_quotation_is_kept_only_for_want_of_its_original(read, write, form):
    text, *html = QUOTING[form]
    path = write("reply.eml", bytes(mail(text, 2, *html)))
    (quoted,) = (each for each in read(path)[0] if "40 crates" in each.text)
    assert (quoted.speakers, quoted.date) == (("Ana Roe",), "2025-06-10")
    write("first.eml", bytes(mail(ASKED)))
    documents, warnings = read(path)
    assert text_of(documents).endswith("2025-06-11\n\nIt can.")
    assert warnings == ["Left out: quotations of other mail in its folder."]


def test_answers_between_quotations_and_changed_quotations_stay(read, write):
    reply = f"{WROTE}\n> {ASKED}\n\nOnly 30.\n\n> The price is 95 pounds for each crate.\n\nAgreed."
    first = mail(f"{ASKED}\n\nThe price is 9.5 pounds for each crate.")
    text = text_of(read(write("a.mbox", mailbox(first, mail(reply, 2))))[0])
    assert [text.count(each) for each in (ASKED, "Only 30.", "95 pounds", "Agreed.")] == [1] * 4


def test_a_thread_has_one_name_and_its_absent_start_once(read, write):
    second = f"It can.\n\n{WROTE}\n> {ASKED}"
    third = "Good.\n\nBen wrote:\n" + "\n".join(f"> {line}" for line in second.split("\n"))
    other = mail("From here on\nit is dry.", subject="Rain", **{"message-id": "<9@kell>"})
    messages = mail(third, 3, subject="Crates (was: Rope)"), mail(second, 2), other
    documents, warnings = read(write("a.mbox", mailbox(*messages)))
    assert [text_of(documents).count(each) for each in (ASKED, "It can.", "From here")] == [1] * 3
    assert {each.place: dict(each.metadata)["thread"] for each in documents} == {
        "message 1": "1@kell",
        "message 2": "1@kell",
        "message 3": "9@kell",
    }
    assert not warnings


def test_a_reply_is_read_again_as_its_original_comes_changes_and_goes(index, write):
    def holders():
        index.add("in")
        return [hit.source for hit in index.search("rope").hits if ASKED in hit.text]

    write("in/reply.eml", bytes(mail(f"It can.\n\n{WROTE}\n> {ASKED}", 2)))
    assert holders() == ["in/reply.eml"]
    write("in/first.eml", bytes(mail(ASKED)))
    assert holders() == ["in/first.eml"]
    write("in/first.eml", bytes(mail("Something else.")))
    assert holders() == ["in/reply.eml"]
    write("in/first.eml", bytes(mail(ASKED))).rename("in/draft.eml")
    write("in/.gitignore", "draft.eml")
    assert holders() == ["in/reply.eml"]


def test_a_forwarded_message_stays(read, write):
    text = f"See below.\n\n---------- Forwarded message ---------\n{OUTLOOK}\n\n{ASKED}"
    documents, _ = read(write("a.mbox", mailbox(mail(ASKED), mail(text, 2, subject="Fwd: Rope"))))
    assert [each.speakers for each in documents if ASKED in each.text] == [("Ana Roe",)] * 2


@pytest.mark.parametrize(
    ("kind", "body", "shown"),
    [
        ("plain; format=flowed; delsp=yes", b"It costs 12 \n50 now.", "It costs 1250 now."),
        ("plain; charset=iso-8859-1", b"\x805 for 5 \xb5g", "€5 for 5 µg"),
        ("plain; charset=nonsense", "5 µg of café".encode(), "5 µg of café"),
        ("plain", b"Doses:\n>5 mg is too much\n> 9 mg kills", "Doses:"),
        ("plain", b">5 mg is too much", ">5 mg is too much"),
        ("plain", b"> 9 mg kills", "> 9 mg kills"),
        ("html", b"10<sup>6</sup> at <s>90</s>80<p hidden>x", "10^6 at 80"),
        ("rtf", rb"{\rtf1 10{\super 6} cells}", "10^6 cells"),
    ],
)
def test_bodies_read_as_they_are_shown(read, write, kind, body, shown):
    head = f"Subject: Café =?utf-8?q?=C2=B5?=\nContent-Type: text/{kind}\n\n"
    documents, _ = read(write("a.eml", head.encode() + body))
    assert shown in text_of(documents)
    assert documents[0].title == "Café µ"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "  \n"])
def test_a_soft_line_break_does_not_split_a_figure(read, write, end):
    lines = ["Subject: Pay", "Content-Transfer-Encoding: quoted-printable", "", "=C2=A37,8=", "40"]
    text = end.join(lines).replace("\n  \n", "\n\n")
    assert text_of(read(write("a.eml", text))[0]).endswith("£7,840")


def test_attachments_are_read_as_files_or_reported(read, write, tmp_path):
    message = mail("x", html='<p>The pier today.</p><img src="cid:p">')
    message.get_payload()[1].add_related(png(), "image", "png", cid="<p>")
    files = {"../stock.csv": b"item,count\nrope,40\n", "pier.png": png(), "bad.docx": b"no"}
    for name, data in (files | {"secrets.json": b'{"a": "hunter2"}', "a.zip": b"PK"}).items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    message.add_attachment(mail("Nested words.", 2))
    documents, warnings = read(write("a.eml", bytes(message)))
    assert [
        (d.kind, (d.place or "").split(",")[0], dict(d.metadata)["from"]) for d in documents
    ] == [
        ("text", "", ANA),
        ("image", "", ANA),
        ("table", "stock.csv", ANA),
        ("image", "pier.png", ANA),
        ("text", "attached message 1", BEN),
    ]
    assert {each.source for each in documents} == {"a.eml"}
    assert all((tmp_path / path).is_file() for each in documents for path in each.pictures)
    assert "hunter2" not in text_of(documents)
    assert all(name in " ".join(warnings) for name in ("bad.docx", "secrets.json", ".zip"))


def test_nesting_and_encryption_are_reported(read, write):
    message = mail("Innermost.")
    for _ in range(6):
        inner, message = message, mail("See inside.")
        message.add_attachment(inner)
    documents, warnings = read(write("a.eml", bytes(message)))
    assert (len(documents), warnings) == (6, ["Left out: messages attached more than 5 deep."])
    sealed = b"Subject: Pay\nContent-Type: application/pkcs7-mime\n\n" + base64.b64encode(b"x" * 9)
    documents, warnings = read(write("b.eml", sealed))
    assert (text_of(documents), warnings) == ("Pay", ["Left out: the content of encrypted mail."])


def test_a_quoted_greeting_is_known_however_its_lines_are_set(read, write):
    html = f"<div>{ASKED}</div><div>Regards,</div><div>Ana</div>"
    reply = mail(f"Yes.\n\n{WROTE}\n> {ASKED}\n>\n> Regards,\n> Ana", 2)
    documents, _ = read(write("a.mbox", mailbox(mail("", html=html), reply)))
    assert text_of(documents).count("Regards") == 1
