from email.message import EmailMessage

import pytest

from agents.documents import UnreadableFile, read_document
from tests.agents.documents.samples import plain, statements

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


def test_a_forwarded_mail_is_read_and_other_attachments_are_named():
    message = mail()
    message.add_attachment(mail("Earlier"))
    message.add_attachment(b"%PDF", "application", "pdf", filename="fees.pdf")
    assert plain(bytes(message))[3:] == ["Earlier", "From: ann@example.org", BODY]
    assert read_document(bytes(message)).unread == ("The attachment “fees.pdf” was not read.",)


def test_a_mailbox_gives_every_mail():
    box = b"".join(b"From ann@example.org Mon May  5 10:00:00 2031\n" + bytes(mail(name)) + b"\n" for name in "AB")
    assert [statement.heading for statement in statements(box) if statement.text == BODY] == ["A", "B"]


def test_an_encrypted_mail_is_refused():
    with pytest.raises(UnreadableFile, match="encrypted"):
        read_document(b"From: ann@example.org\nContent-Type: application/pkcs7-mime\n\nMIAGCSqG")
