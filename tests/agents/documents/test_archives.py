import struct
import zlib
from io import BytesIO
from zipfile import ZipFile, ZipInfo

import pytest

from agents.documents import member_names


def names_in(*raw_names, extra=b""):
    """Python would write such names as UTF-8 and say so, so each is swapped in afterwards."""
    buffer = BytesIO()
    stand_ins = [chr(ord("Q") + number) * len(name) for number, name in enumerate(raw_names)]
    with ZipFile(buffer, "w") as archive:
        for name in stand_ins:
            member = ZipInfo(name)
            member.extra = extra
            archive.writestr(member, "")
    data = buffer.getvalue()
    for stand_in, name in zip(stand_ins, raw_names, strict=True):
        data = data.replace(stand_in.encode(), name)
    return list(member_names(ZipFile(BytesIO(data))).values())


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("ascii", ["notes.txt"]),
        ("utf-8", ["Café/цены.txt", "plain.txt"]),
        ("cp850", ["Preços São João.txt", "Søren.txt"]),
        ("cp850", ["año.txt"]),
        ("cp850", ["RÉUNION.txt"]),
        ("cp866", ["Протоколы/отчет.docx", "Цены.txt", "plain.txt"]),
        ("cp932", ["議事録/価格表.txt", "資料.txt"]),
        ("gbk", ["会议记录.txt"]),
    ],
)
def test_a_name_in_a_code_page_is_read_as_its_owner_saw_it(encoding, names):
    assert names_in(*(name.encode(encoding) for name in names)) == names


def test_a_name_that_is_flagged_as_utf_8_is_kept():
    with ZipFile(BytesIO(), "w") as archive:
        archive.writestr("Цены.txt", "")
        buffer = archive.fp
    assert list(member_names(ZipFile(buffer)).values()) == ["Цены.txt"]


@pytest.mark.parametrize(("written_for", "name"), [(b"____.txt", "Τιμή.txt"), (b"renamed.txt", "____.txt")])
def test_the_unicode_path_field_counts_unless_it_is_out_of_date(written_for, name):
    field = struct.pack("<BI", 1, zlib.crc32(written_for)) + "Τιμή.txt".encode()
    assert names_in(b"____.txt", extra=struct.pack("<HH", 0x7075, len(field)) + field) == [name]
