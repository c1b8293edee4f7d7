import quopri
import struct
from email.message import EmailMessage

import compressed_rtf
import pytest

from agents.documents import UnreadableFile, preview, read_document
from agents.documents.limits import MAX_ATTACHMENT_DEPTH, MAX_ATTACHMENTS
from tests.agents.documents.samples import docx, ole, paragraph, pdf, plain, png, statements, typeset, xlsx, zipped

BODY = "The fee for the hall rises to £12 an hour from the first of May, as the committee agreed last week."


def mail(subject="Café fees", **options):
    message = EmailMessage()
    message["From"], message["Subject"], message["Message-ID"] = "ann@example.org", subject, "<1@example.org>"
    message.set_content(BODY, **options)
    return message


@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-15", "utf-16"])
@pytest.mark.parametrize("cte", ["quoted-printable", "base64"])
def test_a_mail_gives_its_subject_sender_and_decoded_body(cte, charset):
    message = mail()
    message.set_content(BODY.encode(charset), "text", "plain", cte=cte, params={"charset": charset})
    found = statements(bytes(message))
    assert [statement.text for statement in found] == ["Café fees", "From: ann@example.org", BODY]
    assert found[-1].heading == "Café fees"


def test_a_mail_with_wrong_or_missing_charsets_is_still_read():
    data = "From: <@\nSubject: Café\nContent-Type: text/plain; charset=unknown-8bit\n\nIt is £5.".encode()
    assert plain(data) == ["Café", "From: <@", "It is £5."]


def test_one_of_two_alternatives_is_read():
    message = mail()
    message.add_alternative(f"<p>{BODY}</p>", subtype="html")
    assert plain(bytes(message)).count(BODY) == 1


def test_a_forwarded_mail_is_read_and_a_broken_attachment_is_named():
    message = mail()
    message.add_attachment(mail("Earlier"))
    message.add_attachment(b"%PDF", "application", "pdf", filename="fees.pdf")
    assert plain(bytes(message))[3:] == ["Earlier", "From: ann@example.org", BODY]
    assert read_document(bytes(message)).unread == ("The attachment “fees.pdf” was not read. The file is not a PDF.",)


def test_a_mailbox_gives_every_mail():
    box = b"".join(b"From ann@example.org Mon May  5 10:00:00 2031\n" + bytes(mail(name)) + b"\n" for name in "AB")
    assert [statement.heading for statement in statements(box) if statement.text == BODY] == ["A", "B"]


def test_an_encrypted_mail_is_refused():
    with pytest.raises(UnreadableFile, match="encrypted"):
        read_document(b"From: ann@example.org\nContent-Type: application/pkcs7-mime\n\nMIAGCSqG")


def with_attachment(data, name, kind="application/octet-stream"):
    message = mail()
    message.add_attachment(data, *kind.split("/"), filename=name)
    return bytes(message)


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.docx", docx(paragraph("Fees rise.")), "Fees rise."),
        ("a.xlsx", xlsx({1: {"A": "Room", "B": "Fee"}, 2: {"A": "Hall", "B": "12"}}), "Room: Hall; Fee: 12"),
        ("a.pdf", pdf(typeset("Fees rise.")), "Fees rise."),
        ("a.csv", "Room;Fee\nCafé;€12".encode("cp1252"), "Room: Café; Fee: €12"),
        ("a.md", b"**Fees** rise.", "Fees rise."),
        ("a.eml", bytes(mail("Earlier")), BODY),
        ("a.zip", zipped({"notes/a.txt": "Fees rise."}), "Fees rise."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_attachment_is_read_as_the_document_it_is(name, data, words):
    found = plain(with_attachment(data, name))
    assert (found[3], found[-1]) == (f"Attachment: {name}", words)
    assert read_document(with_attachment(data, name)).unread == ()


def test_only_the_statements_of_an_attached_pdf_have_pages():
    message = mail()
    message.add_attachment(pdf(typeset("One."), typeset("Two.")), "application", "pdf", filename="a.pdf")
    message.add_attachment("After.", filename="b.txt")
    assert [statement.page for statement in statements(bytes(message))] == [None] * 4 + [1, 2, None, None]


def test_what_an_attachment_leaves_out_is_reported_with_its_name():
    hidden = with_attachment(docx(paragraph("Shown.") + paragraph("No.", "<w:vanish/>")), "a.docx")
    assert read_document(hidden).unread == ("In “a.docx”: Hidden text was not read.",)
    assert (
        "“scan.png” was not read. The file is an image" in read_document(with_attachment(png(), "scan.png")).unread[0]
    )


def test_a_logo_inside_the_body_is_no_attachment():
    message = mail(subtype="html")
    message.add_related(png(), "image", "png", cid="<logo>")
    assert (plain(bytes(message))[-1], read_document(bytes(message)).unread) == (BODY, ())


def test_attachments_past_the_limits_are_reported_and_the_rest_is_read():
    nested = bytes(mail())
    for _ in range(MAX_ATTACHMENT_DEPTH + 2):
        nested = with_attachment(nested, "a.eml")
    assert plain(nested).count(BODY) == MAX_ATTACHMENT_DEPTH + 1
    assert "deeper than the limit" in read_document(nested).unread[0]
    many = read_document(with_attachment(zipped({f"{n}.txt": "Up." for n in range(MAX_ATTACHMENTS)}), "a.zip"))
    assert many.text.count("Up.") == MAX_ATTACHMENTS - 1
    assert "1,000 attachments" in many.unread[0]


def test_a_forwarded_mail_may_be_quoted_printable():
    inner = mail("Earlier")
    inner.add_alternative(f"<p>{BODY}</p>", subtype="html")
    head = b"From: bob@example.org\nContent-Type: message/rfc822\nContent-Transfer-Encoding: quoted-printable\n\n"
    assert plain(head + quopri.encodestring(bytes(inner)))[1:] == ["Earlier", "From: ann@example.org", BODY]


@pytest.mark.parametrize("cte", ["quoted-printable", "base64"])
def test_spaces_at_the_ends_of_lines_spoil_no_encoding(cte):
    assert plain(bytes(mail(cte=cte)).replace(b"\n", b"  \n").replace(b"\n  \n", b"\n\n"))[-1] == BODY


def test_an_encrypted_part_costs_only_itself():
    message = mail()
    message.add_attachment(b"MIAG", "application", "pkcs7-mime", filename="smime.p7m")
    assert plain(bytes(message))[-1] == BODY
    assert "encrypted" in read_document(bytes(message)).unread[0]
    armoured = (
        b"From: a@example.org\nMIME-Version: 1.0\n\nHi.\n-----BEGIN PGP MESSAGE-----\n\nhQ\n-----END PGP MESSAGE-----"
    )
    assert (plain(armoured)[-1], read_document(armoured).unread) == ("Hi.", ("An encrypted passage was not read.",))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_mailman_archive_is_a_mailbox(line_end):
    post = "From ada at example.org  Tue Mar  3 09:00:00 2026\n"
    post += "From: ada at example.org (Ada)\nSubject: {}\n\n>From May.\n\n"
    found = statements((post.format("A") + post.format("B")).replace("\n", line_end), "2026-March.txt")
    assert [statement.heading for statement in found if statement.text == "From May."] == ["A", "B"]


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("gb2312", "gbk", "朱镕基说价格上涨。"),
        ("ks_c_5601-1987", "cp949", "똠방 요금"),
        ("iso-8859-1", "cp1252", "€5 “up”"),
    ],
)
def test_a_charset_covers_what_mail_programs_put_under_its_name(label, encoding, text):
    encoded = text.encode(encoding)
    subject = f"=?{label}?Q?{''.join(f'={byte:02X}' for byte in encoded)}?="
    assert plain(f"Subject: {subject}\nContent-Type: text/plain; charset={label}\n\n".encode() + encoded) == [text] * 2


def test_a_web_archive_is_styled_by_the_sheet_inside_it():
    parts = "--b\nContent-Type: text/html\n\n<p>It is <i class=old>£9</i>£12.\n--b\nContent-Type: text/css\n\n"
    page = f"MIME-Version: 1.0\nContent-Type: multipart/related; boundary=b\n\n{parts}.old {{display: none}}\n--b--"
    assert plain(page, "a.doc") == ["It is £12."]


def properties(folder="", header=32, numbers=b"", **values):
    """The streams of an Outlook message or attachment. A keyword such as x0037 is a property's number."""
    streams = {f"{folder}__properties_version1.0": bytes(header) + numbers}
    for key, value in values.items():
        kind, data = ("001F", value.encode("utf-16-le")) if isinstance(value, str) else ("0102", value)
        streams[f"{folder}__substg1.0_{key[1:]}{kind}"] = data
    return streams


@pytest.mark.parametrize(
    "body",
    [
        {"x1000": "It is £12."},
        {"x1000": "It is £9£12.", "x1013": "<p>It is <s>£9</s>£12.".encode()},
        {"x1000": "It is £9£12.", "x1009": compressed_rtf.compress(rb"{\rtf1\ansi It is {\strike \'a39}\'a312.}")},
    ],
    ids=["plain", "html", "rich text"],
)
def test_an_outlook_message_is_read(body):
    sent = struct.pack("<HHIQ", 0x40, 0x39, 0, 134_170_020_000_000_000)
    data = ole(properties(numbers=sent, x0037="Fees", x0C1A="Ann", x5D01="ann@example.org", x0E04="Bob", **body))
    assert plain(data) == [
        "Fees",
        "From: Ann <ann@example.org>",
        "To: Bob",
        "Date: Tue, 03 Mar 2026 09:00:00 +0000",
        "It is £12.",
    ]
    assert preview(data) == "Fees It is £12."


def test_an_older_outlook_message_is_decoded_by_its_code_page():
    streams = properties(numbers=struct.pack("<HHIQ", 3, 0x3FFD, 0, 1250))
    assert plain(ole(streams | {"__substg1.0_1000001E": "Opłata: 5 €".encode("cp1250")})) == ["Opłata: 5 €"]


def test_an_outlook_messages_attachments_and_forwarded_messages_are_read():
    first, second = "__attach_version1.0_#00000000/", "__attach_version1.0_#00000001/"
    streams = properties(x0037="Fees") | properties(first, 8, x3707="a.docx", x3701=docx(paragraph("Up.")))
    streams |= properties(second, 8) | properties(f"{second}__substg1.0_3701000D/", 24, x0037="Earlier", x1000="Down.")
    assert plain(ole(streams)) == ["Fees", "Attachment: a.docx", "Up.", "Earlier", "Down."]


def test_an_encrypted_outlook_message_is_refused():
    with pytest.raises(UnreadableFile, match="encrypted"):
        read_document(ole(properties(x001A="IPM.Note.SMIME", x0037="Fees")))
