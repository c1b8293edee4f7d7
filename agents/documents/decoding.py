"""Turns bytes into text."""

import chardet

# Windows-1250 is left out: chardet takes short English files for it, and £ becomes Ł. The DOS and Mac pages do worse.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "iso8859-1", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "koi8-r"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)


def decode(data: bytes) -> str:
    found = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True, include_encodings=_ENCODINGS)
    return data.decode(found["encoding"] or "utf-8", "replace")
