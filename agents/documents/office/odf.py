"""Rewrites an OpenDocument text, spreadsheet or presentation so that its XML says what it shows."""

from collections.abc import Iterator
from functools import cache, partial

from .. import omissions
from ..attachments import Attachments
from ..marks import Look, as_shown, in_font, look_at_height, tick_box
from .blocks import BOLD_CELL, Rewritten
from .package import Element, Package, add_embedded, attribute, each, local_name, remove, resolve

Style = dict[str, str]  # a style's properties, by their names without the namespace

_OFFICE, _TEXT, _TABLE, _DRAW = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "text", "table", "drawing")
)
_PARAGRAPHS = (f"{_TEXT}p", f"{_TEXT}h")
_CELLS = (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")
_FAMILIES = {f"{_TEXT}span": "text", f"{_TEXT}a": "text", _CELLS[0]: "table-cell"} | dict.fromkeys(
    _PARAGRAPHS, "paragraph"
)
_LONGEST_STYLE_CHAIN = 20
_MOST_COLUMNS = 16_384


def rewrite_odf(package: Package, attachments: Attachments) -> Rewritten:
    rewritten = Rewritten()
    content = package.xml("content.xml")
    shared = [package.xml("styles.xml")] if "styles.xml" in package.parts else []
    styles = _Styles([*shared, content])
    body = content.find(f"{_OFFICE}body")[0]
    kind = local_name(body)
    _drop_unseen(body, rewritten)
    _spell_out_forms(body)
    for table in list(body.iter(f"{_TABLE}table")):
        _apply_columns(table, styles, rewritten)
    _apply_formats(body, styles, {}, rewritten)
    _attach_objects(package, body, rewritten, attachments)
    if kind == "presentation":
        _number_slides(body, styles, rewritten)
    else:
        _move_shapes(body, to_rows=kind == "spreadsheet")
    margins = (margin for root in shared for margin in root.iterfind(".//{*}master-page/*"))
    if kind == "text" and any(omissions.has_words(" ".join(margin.itertext())) for margin in margins):
        rewritten.unread.append(omissions.HEADERS)
    rewritten.data = package.zipped()
    return rewritten


class _Styles:
    def __init__(self, roots: list[Element]) -> None:
        found = (style for root in roots for style in root.iterfind("*/{*}style"))
        self._styles = {(attribute(style, "family"), attribute(style, "name")): style for style in found}
        self.named = cache(self._named)

    def of(self, element: Element, family: str) -> Style:
        return self.named(family, attribute(element, "style-name"))

    def _named(self, family: str, name: str) -> Style:
        """Return a style's properties, with those that it inherits."""
        properties: Style = {}
        for _ in range(_LONGEST_STYLE_CHAIN):
            if (style := self._styles.get((family, name))) is None:
                break
            properties = {key.rpartition("}")[2]: value for group in style for key, value in group.items()} | properties
            name = attribute(style, "parent-style-name")
        return properties


def _look(style: Style) -> Look:
    if style.get("display") == "none":
        return Look.HIDDEN
    if style.get("text-line-through-style", style.get("text-line-through-type", "none")) != "none":
        return Look.WITHDRAWN
    height = style.get("text-position", "0").split()[0].rstrip("%")
    if height in {"super", "sub"}:
        return Look.RAISED if height == "super" else Look.LOWERED
    return look_at_height(float(height), least=5)


def _drop_unseen(body: Element, rewritten: Rewritten) -> None:
    if body.find(f".//{_TEXT}deletion") is not None:
        rewritten.unread.append(omissions.WITHDRAWN)
    if body.find(".//{*}annotation") is not None:
        rewritten.unread.append(omissions.COMMENTS)
    for element in each(body, "annotation", "tracked-changes", "ruby-text", "title", "desc"):
        if element.tag != f"{_TEXT}title":  # That is a field; the other titles describe pictures.
            remove(element)
    for element in each(body, "section", "hidden-text", "hidden-paragraph"):
        if attribute(element, "display") == "none" or attribute(element, "is-hidden") == "true":
            rewritten.unread.append(omissions.HIDDEN_TEXT)
            whole = local_name(element) == "hidden-paragraph"
            hidden = next(element.iterancestors(*_PARAGRAPHS), element) if whole else element
            remove(hidden)


def _spell_out_forms(body: Element) -> None:
    """Put the value of each form control where the control stands in the text."""
    values = {attribute(control, "id"): _entered(control) for form in each(body, "form") for control in form}
    for place in list(body.iter(f"{_DRAW}control")):
        if (value := values.get(attribute(place, "control"))) and place.getparent().tag != _CELLS[0]:
            if next(place.iterancestors(*_PARAGRAPHS), None) is None:
                place.getparent().replace(place, _text_frame(place, value))
            else:
                remove(place, f" {value} ")
    for mark in each(body, "fieldmark"):  # Word's old-style fields, as LibreOffice keeps them
        settings = [(attribute(one, "name"), attribute(one, "value")) for one in mark]
        entries = [value for name, value in settings if name == "Dropdown_ListEntry"]
        if attribute(mark, "type").endswith("FORMCHECKBOX"):
            remove(mark, tick_box(("Checkbox_Checked", "true") in settings) + " ")
        else:
            remove(mark, "".join(entries[int(dict(settings).get("Dropdown_Selected", 0)) :][:1]))


def _entered(control: Element) -> str:
    if local_name(control) in {"checkbox", "radio"}:
        ticked = attribute(control, "current-state") == "checked" or attribute(control, "current-selected") == "true"
        return f"{tick_box(ticked)} {attribute(control, 'label')}"
    chosen = (attribute(option, "label") for option in control if attribute(option, "current-selected") == "true")
    label = attribute(control, "label") if local_name(control) == "fixed-text" else ""
    return attribute(control, "current-value") or ", ".join(chosen) or label


def _apply_columns(table: Element, styles: _Styles, rewritten: Rewritten) -> None:
    """Empty the cells that are hidden, and give the others their column's style if they have none."""
    if styles.of(table, "table").get("display") == "false":
        rewritten.unread.append(omissions.HIDDEN_CELLS)
        remove(table)
        return
    columns: list[Element] = []
    for column in _own(table, "table-column"):
        columns += [column] * min(int(attribute(column, "number-columns-repeated", "1")), _MOST_COLUMNS - len(columns))
    for row in _own(table, "table-row"):
        position, row_hidden = 0, _is_hidden(row)
        for cell in row.iterchildren(*_CELLS):
            column = columns[position] if position < len(columns) else row
            count = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            if len(cell) and (row_hidden or all(map(_is_hidden, columns[position : position + count] or [row]))):
                rewritten.unread.append(omissions.HIDDEN_CELLS)
                _empty(cell)
            elif len(cell) and (default := column.get(f"{_TABLE}default-cell-style-name")):
                cell.set(f"{_TABLE}style-name", cell.get(f"{_TABLE}style-name", default))
            position += count


def _own(table: Element, name: str) -> Iterator[Element]:
    """Iterate over a table's rows or columns, which may be in groups, without those of tables inside it."""
    for child in table:
        if local_name(child) == name:
            yield child
        elif child.tag.startswith(_TABLE) and local_name(child) not in {"table-row", "shapes"}:
            yield from _own(child, name)


def _is_hidden(line: Element) -> bool:
    return bool(line.get(f"{_TABLE}visibility", "visible") != "visible")


def _empty(cell: Element) -> None:
    cell[:] = []
    cell.attrib.pop(f"{_OFFICE}value-type", None)


def _apply_formats(element: Element, styles: _Styles, style: Style, rewritten: Rewritten) -> None:
    """Drop hidden and struck-out text, and write raised and lowered figures as such."""
    if family := _FAMILIES.get(element.tag):
        style = style | styles.of(element, family)
    elif element.tag == f"{_TEXT}note-body" and _look(style) in {Look.RAISED, Look.LOWERED}:
        style = {}
    look = _look(style)

    def shown(text: str | None) -> str | None:
        if text and text.strip() and look in {Look.HIDDEN, Look.WITHDRAWN}:
            rewritten.unread.append(omissions.left_out_as(look))
        return text and as_shown(in_font(text, style.get("font-name", "").rstrip("1")), look)  # A repeat is "Symbol1".

    element.text = shown(element.text)
    for child in element:
        _apply_formats(child, styles, style, rewritten)
        child.tail = shown(child.tail)
    if element.tag == _CELLS[0] and len(element):  # Or anydoc would show the value of a cell whose text is gone.
        element.attrib.pop(f"{_OFFICE}value-type", None)
        if style.get("font-weight") == "bold" and element[0].text:
            element[0].text = BOLD_CELL + element[0].text


def _attach_objects(package: Package, body: Element, rewritten: Rewritten, attachments: Attachments) -> None:
    for link in list(body.iter(f"{_DRAW}object", f"{_DRAW}object-ole")):
        name = resolve("", attribute(link, "href"))
        inner = {
            part.removeprefix(f"{name}/"): data for part, data in package.parts.items() if part.startswith(f"{name}/")
        }
        kinds = [
            kind for kind in ("spreadsheet", "text") if f"<office:{kind}".encode() in inner.get("content.xml", b"")
        ]
        if kinds:
            inner["mimetype"] = f"application/vnd.oasis.opendocument.{kinds[0]}".encode()
        if data := Package(inner).zipped() if kinds else package.parts.get(name):
            step = partial(add_embedded, attachments, data, name)
            link.getparent().addnext(_text_frame(link, rewritten.placeholder(step)))
        elif b"<math" not in inner.get("content.xml", b"<math"):  # anydoc reads formulas, but not charts.
            rewritten.unread.append(omissions.OBJECTS)


def _number_slides(body: Element, styles: _Styles, rewritten: Rewritten) -> None:
    for number, slide in enumerate(list(body.iterchildren(f"{_DRAW}page")), 1):
        if styles.of(slide, "drawing-page").get("visibility") == "hidden":
            rewritten.unread.append(omissions.HIDDEN_SLIDES)
            remove(slide)
            continue
        for shape in list(slide.iterdescendants(f"{_DRAW}*")):
            if shape.get(f"{_DRAW}display") in {"none", "printer"}:
                rewritten.unread += [omissions.HIDDEN_TEXT] if "".join(shape.itertext()).strip() else []
                remove(shape)
            elif attribute(shape, "class") in {"page-number", "date-time", "header", "footer"}:
                remove(shape)  # anydoc would read those of the notes.
            elif local_name(shape) == "a":
                shape.tag = f"{_DRAW}g"
            elif local_name(shape) in {"circle", "polyline", "regular-polygon", "measure"}:
                shape.tag = f"{_DRAW}custom-shape"  # anydoc reads the text of only some kinds of shape.
        opening = slide.makeelement(f"{_DRAW}page")
        opening.append(_text_frame(slide, rewritten.slide_start(number)))
        slide.addprevious(opening)


def _move_shapes(body: Element, *, to_rows: bool) -> None:
    """Put the text of each shape after the paragraph that anchors it, or below the cells of its sheet."""
    boxes = [box for box in body.iter(f"{_DRAW}*") if any(child.tag.startswith((_TEXT, _TABLE)) for child in box)]
    last: dict[Element, Element] = {}  # what was last put after each anchor
    for box in boxes:
        section = box.makeelement(f"{_TEXT}section")
        section.extend(child for child in list(box) if child.tag.startswith((_TEXT, _TABLE)))
        if not "".join(section.itertext()).strip():
            continue
        if to_rows and (sheet := next(box.iterancestors(f"{_TABLE}table"), None)) is not None:
            _append_row(sheet, section)
            continue
        anchor = next(box.iterancestors(*_PARAGRAPHS), box)
        while anchor.getparent().tag.startswith(_DRAW):
            anchor = anchor.getparent()
        last.get(anchor, anchor).addnext(section)
        last[anchor] = section


def _append_row(sheet: Element, content: Element) -> None:
    for row in reversed(list(_own(sheet, "table-row"))):  # A sheet ends with up to a million empty rows.
        if "".join(row.itertext()).strip():
            break
        remove(row)
    sheet.append(row := sheet.makeelement(f"{_TABLE}table-row"))
    row.append(cell := sheet.makeelement(_CELLS[0]))
    cell.append(content)


def _text_frame(like: Element, text: str) -> Element:
    frame, box, paragraph = (like.makeelement(tag) for tag in (f"{_DRAW}frame", f"{_DRAW}text-box", _PARAGRAPHS[0]))
    paragraph.text = text
    box.append(paragraph)
    frame.append(box)
    return frame
