"""The smallest files of each format that a real program would open."""

import struct
import zlib
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from agents.documents import FileKind, kind_of, read_document, read_pdf, split_statements
from agents.documents.kinds import OLE_SIGNATURE

OOXML = "http://schemas.openxmlformats.org"
RELATION = f"{OOXML}/officeDocument/2006/relationships"
WORD = f'xmlns:w="{OOXML}/wordprocessingml/2006/main"'
ODF = "urn:oasis:names:tc:opendocument:xmlns"


def statements(content, name=""):
    return split_statements(read_document(content.encode() if isinstance(content, str) else content, name))


def plain(content, name=""):
    return [statement.plain for statement in statements(content, name)]


def zipped(parts, compression=ZIP_DEFLATED):
    buffer = BytesIO()
    with ZipFile(buffer, "w", compression) as package:
        for name, content in parts.items():
            package.writestr(name, content)
    return buffer.getvalue()


def relations(**targets):
    lines = "".join(f'<Relationship Id="{k}" Type="{RELATION}/{k}" Target="{v}"/>' for k, v in targets.items())
    return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{lines}</Relationships>'


def ooxml(main, content_type, parts, **options):
    override = f'<Override PartName="/{main}" ContentType="application/vnd.openxmlformats-officedocument.{content_type}.main+xml"/>'  # noqa: E501
    types = f'<Types xmlns="{OOXML}/package/2006/content-types">{override}</Types>'
    return zipped({"[Content_Types].xml": types, "_rels/.rels": relations(officeDocument=main), **parts}, **options)


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(text, style=""):
    return f"<w:p>{run(text, style)}</w:p>"


def word_table(*rows):
    cells = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in cells) + "</w:tbl>"


def docx(body, footnote="", **options):
    level = '<w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>'
    parts = {
        "word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>",
        "word/_rels/document.xml.rels": relations(footnotes="footnotes.xml", numbering="numbering.xml"),
        "word/footnotes.xml": f'<w:footnotes {WORD}><w:footnote w:id="2">{footnote}</w:footnote></w:footnotes>',
        "word/numbering.xml": f'<w:numbering {WORD}><w:abstractNum w:abstractNumId="0">{level}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>',
    }
    return ooxml("word/document.xml", "wordprocessingml.document", parts, **options)


def xlsx(rows, hidden=()):
    """rows maps a row's number to its cells, by column letter."""
    main = f'xmlns="{OOXML}/spreadsheetml/2006/main" xmlns:r="{RELATION}"'
    data = "".join(
        f'<row r="{number}" hidden="{int(number in hidden)}">'
        + "".join(f'<c r="{column}{number}" t="inlineStr"><is><t>{text}</t></is></c>' for column, text in cells.items())
        + "</row>"
        for number, cells in rows.items()
    )
    sheets = '<sheets><sheet name="Fees" sheetId="1" r:id="worksheet"/></sheets>'
    parts = {
        "xl/workbook.xml": f"<workbook {main}>{sheets}</workbook>",
        "xl/_rels/workbook.xml.rels": relations(worksheet="worksheets/sheet1.xml"),
        "xl/worksheets/sheet1.xml": f"<worksheet {main}><sheetData>{data}</sheetData></worksheet>",
    }
    return ooxml("xl/workbook.xml", "spreadsheetml.sheet", parts)


def pptx(title, note):
    names = f'xmlns:p="{OOXML}/presentationml/2006/main" xmlns:a="{OOXML}/drawingml/2006/main" xmlns:r="{RELATION}"'

    def page(tag, placeholder, text):
        shape = f'<p:nvSpPr><p:nvPr><p:ph type="{placeholder}"/></p:nvPr></p:nvSpPr>'
        body = f"<p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody>"
        return f"<p:{tag} {names}><p:cSld><p:spTree><p:sp>{shape}{body}</p:sp></p:spTree></p:cSld></p:{tag}>"

    slides = '<p:sldIdLst><p:sldId id="256" r:id="slide"/></p:sldIdLst>'
    parts = {
        "ppt/presentation.xml": f"<p:presentation {names}>{slides}</p:presentation>",
        "ppt/_rels/presentation.xml.rels": relations(slide="slides/slide1.xml"),
        "ppt/slides/slide1.xml": page("sld", "title", title),
        "ppt/slides/_rels/slide1.xml.rels": relations(notesSlide="../notesSlides/notesSlide1.xml"),
        "ppt/notesSlides/notesSlide1.xml": page("notes", "body", note),
    }
    return ooxml("ppt/presentation.xml", "presentationml.presentation", parts)


def odt(body, **parts):
    names = f'xmlns:office="{ODF}:office:1.0" xmlns:text="{ODF}:text:1.0"'
    content = f"<office:body><office:text>{body}</office:text></office:body>"
    document = f"<office:document-content {names}>{content}</office:document-content>"
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": document, **parts})


SCAN = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"


def typeset(*lines):
    return "BT /F 11 Tf 14 TL 50 750 Td " + " ".join(f"({line}) '" for line in lines) + " ET"


def pdf(*pages, trailer=""):
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"]
    fonts = "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    for page in pages:
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] {fonts} {contents} >>")
        objects.append(f"<< /Length {len(page)} >>\nstream\n{page}\nendstream")
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R {trailer} >>\n%%EOF\n".encode()


def png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"\0\0")) + chunk(b"IEND", b"")


def ole(streams):
    """An OLE container, from the path and bytes of each stream."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    sectors, chains, mini, mini_chains = bytearray(), [], bytearray(), []

    def store(data, space=sectors, links=chains, size=512):
        first, count = len(links), -(-len(data) // size)
        space += data.ljust(count * size, b"\0")
        links += [*range(first + 1, first + count), end][:count]
        return first if count else end

    entries = {"": {"kind": 5}}
    for path, data in streams.items():
        names = path.split("/")
        for depth in range(1, len(names)):
            entries.setdefault("/".join(names[:depth]), {"kind": 1})
        start = store(data) if len(data) >= 4096 else store(data, mini, mini_chains, 64)
        entries[path] = {"kind": 2, "start": start, "size": len(data)}
    entries[""] |= {"start": store(bytes(mini)), "size": len(mini)}
    for number, path in sorted(enumerate(entries), key=lambda one: (len(one[1]), one[1].upper()), reverse=True)[:-1]:
        parent = entries[path.rpartition("/")[0]]
        entries[path]["next"], parent["child"] = parent.get("child", free), number
    directory = b""
    for path, entry in entries.items():
        name = (path.rpartition("/")[2] or "Root Entry").encode("utf-16-le")
        links = free, entry.get("next", free), entry.get("child", free)
        place = entry.get("start", 0), entry.get("size", 0)
        directory += struct.pack("<64sHBB3I36xIQ", name, len(name) + 2, entry["kind"], 1, *links, *place)
    mini_table = struct.pack(f"<{len(mini_chains)}I", *mini_chains).ljust(-(-len(mini_chains) // 128) * 512, b"\xff")
    starts = store(directory), 4096, store(mini_table), len(mini_table) // 512
    tables = range(len(chains), len(chains) + len(chains) // 127 + 1)
    table = struct.pack(f"<{tables.stop}I", *chains, *[0xFFFFFFFD] * len(tables)).ljust(len(tables) * 512, b"\xff")
    header = struct.pack("<8s16x5H10xII4x3III", OLE_SIGNATURE, 62, 3, 0xFFFE, 9, 6, len(tables), *starts, end, 0)
    return (header + struct.pack(f"<{len(tables)}I", *tables)).ljust(512, b"\xff") + sectors + table


def saved(name):
    """A file from saved/, where one document of each kind is kept in every format that LibreOffice saved it in."""
    return read((Path(__file__).parent / "saved" / name).read_bytes(), name)


def read(data, name=""):
    return read_pdf(data) if kind_of(data) is FileKind.PDF else read_document(data, name)


def said(reading):
    return [statement.plain for statement in split_statements(reading)]
