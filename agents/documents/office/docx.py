"""Rewrites a Word document so that its XML says what Word shows once every tracked change is accepted."""

import re
from functools import cache, partial

from .. import omissions
from ..attachments import Attachments
from ..builder import ReadingBuilder
from ..marks import ALIGNMENTS, Look, as_shown, in_font, look_after_digit, symbol, tick_box
from .blocks import Rewritten
from .package import Element, Package, attribute, each, is_on, local_name, new_element, reference_id, remove

Format = dict[str, str]  # the value of each run property that matters here

_PROPERTIES = [f"{{*}}{name}" for name in ("vanish", "strike", "dstrike", "del", "moveFrom", "vertAlign", "position")]
_NOTE_MARKS = ("footnoteReference", "endnoteReference")
_SYMBOL_FIELD = re.compile(r'\s*SYMBOL (\d+) .*?\\f "([^"]*)"')
_LONGEST_STYLE_CHAIN = 20


def rewrite_docx(package: Package, attachments: Attachments) -> Rewritten:
    rewritten = Rewritten()
    main = package.main_part("word/document.xml")
    styles = _Styles(package, main)
    for name in [main, *package.related(main, "footnotes", "endnotes").values()]:
        root = package.xml(name)
        marked = set(map(_note_of, each(root, *_NOTE_MARKS)))
        _accept_deletions(root, rewritten)
        _spell_out_forms(root)
        _spell_out_characters(root, rewritten)
        _apply_formats(root, styles, rewritten)
        _drop_notes(package, main, marked - _shown_notes(root), rewritten)
        _join_paragraphs(root)
        _move_text_boxes(root)
        _include_chunks(package, name, rewritten, attachments)
        package.attach_embedded(name, rewritten, attachments)
    if any(len(comments) for comments in package.related_xml(main, "comments")):
        rewritten.unread.append(omissions.COMMENTS)
    if any(omissions.has_words("".join(_texts(part))) for part in package.related_xml(main, "header", "footer")):
        rewritten.unread.append(omissions.HEADERS)
    rewritten.data = package.zipped()
    return rewritten


class _Styles:
    """The run properties that each named style gives, with those of the styles that it is based on."""

    def __init__(self, package: Package, main: str) -> None:
        self._package, self._main = package, main
        self.format_of = cache(self._format_of)
        self._by_name: dict[str, Element] | None = None

    def _format_of(self, name: str) -> Format:
        if not name:
            return {}
        if self._by_name is None:
            styles = (style for root in self._package.related_xml(self._main, "styles") for style in root)
            self._by_name = {attribute(style, "styleId"): style for style in styles}
        found: Format = {}
        for _ in range(_LONGEST_STYLE_CHAIN):
            if not name or (style := self._by_name.get(name)) is None:
                break
            found = _format(style.find("{*}rPr")) | found
            name = _value(style, "{*}basedOn")
        return found


def _format(properties: Element | None) -> Format:
    if properties is None:
        return {}
    found = {local_name(one): attribute(one, "val", "1") for one in properties.iterchildren(*_PROPERTIES)}
    font = attribute(fonts := properties.find("{*}rFonts"), "ascii") or attribute(fonts, "asciiTheme")
    return found | {"font": font} if font else found


def _value(element: Element, path: str) -> str:
    return attribute(element.find(path), "val")


def _texts(element: Element) -> list[str]:
    return [text.text or "" for text in element.iter("{*}t")]


def _look(format: Format) -> Look:
    if is_on(format.get("vanish")):
        return Look.HIDDEN
    if any(is_on(format.get(name)) for name in ("strike", "dstrike", "del", "moveFrom")):
        return Look.WITHDRAWN
    return ALIGNMENTS.get(format.get("vertAlign", ""), Look.PLAIN)


def _accept_deletions(root: Element, rewritten: Rewritten) -> None:
    """anydoc skips deleted runs, but not deleted rows."""
    for mark in each(root, "del", "cellDel"):
        rewritten.unread.append(omissions.WITHDRAWN)
        owner = mark.getparent()
        if local_name(owner) == "trPr":
            remove(owner.getparent())
        elif local_name(owner) == "tcPr":
            owner.getparent()[:] = [owner]


def _note_of(element: Element) -> tuple[str, str]:
    """Return the kind and id of a footnote or endnote, from the note itself or from its mark."""
    return local_name(element).removesuffix("Reference"), attribute(element, "id")


def _shown_notes(root: Element) -> set[tuple[str, str]]:
    marks = each(root, *_NOTE_MARKS)
    return {_note_of(mark) for mark in marks if next(mark.iterancestors("{*}del", "{*}moveFrom"), None) is None}


def _drop_notes(package: Package, main: str, gone: set[tuple[str, str]], rewritten: Rewritten) -> None:
    """A note goes with its mark, when that is deleted, struck out or hidden."""
    for notes in package.related_xml(main, "footnotes", "endnotes") if gone else ():
        notes[:] = [note for note in notes if _note_of(note) not in gone]
        rewritten.unread.append(omissions.WITHDRAWN)


def _spell_out_forms(root: Element) -> None:
    for control in each(root, "sdt"):
        content = control.find("{*}sdtContent")
        if content is None:
            continue
        prompt = control.find("{*}sdtPr/{*}showingPlcHdr")
        if prompt is not None and is_on(attribute(prompt, "val", "1")):  # "Click here to enter text" is no value.
            for text in content.iter("{*}t"):
                text.text = ""
    for row in each(root, "tr"):  # anydoc misses rows inside a control or a custom element.
        while local_name(wrapper := row.getparent()) in {"sdt", "sdtContent", "customXml"}:
            wrapper.addprevious(row)
    for form in each(root, "ffData"):
        if value := _chosen(form):
            form.getparent().addprevious(new_element(form, "t", text=value))


def _chosen(form: Element) -> str:
    """Return what an old-style tick box or drop-down list shows."""
    if (box := form.find("{*}checkBox")) is not None:
        states = [*box.iterchildren("{*}default"), *box.iterchildren("{*}checked")]
        return tick_box(bool(states) and is_on(attribute(states[-1], "val", "1"))) + " "
    entries = [attribute(entry, "val") for entry in form.iterfind("{*}ddList/{*}listEntry")]
    chosen = int(_value(form, "{*}ddList/{*}result") or _value(form, "{*}ddList/{*}default") or 0)
    return entries[chosen] if chosen < len(entries) else ""


def _spell_out_characters(root: Element, rewritten: Rewritten) -> None:
    for code in each(root, "instrText"):  # These two fields are drawn from their code, and store no result.
        if (code.text or "").lstrip().upper().startswith("EQ "):
            rewritten.unread.append(omissions.EQUATIONS)
        elif field := _SYMBOL_FIELD.match(code.text or ""):
            marks = (run for run in code.getparent().itersiblings(preceding=True) if run.find("{*}fldChar") is not None)
            if (begin := next(marks, None)) is not None:
                begin.find("{*}fldChar").addprevious(new_element(code, "t", text=symbol(int(field[1]), field[2])))
    for element in each(root, "noBreakHyphen", "sym", "ruby"):
        if local_name(element) == "sym":
            text = symbol(int(attribute(element, "char") or "0", 16), attribute(element, "font"))
        elif local_name(element) == "ruby":
            text = "".join(text for base in element.iterchildren("{*}rubyBase") for text in _texts(base))
        else:
            text = "-"
        element.getparent().replace(element, new_element(element, "t", text=text))


def _apply_formats(root: Element, styles: _Styles, rewritten: Rewritten) -> None:
    """Drop hidden and struck-out runs, and write raised and lowered figures as such."""
    inherited, last_paragraph, last_height, after_digit = {}, None, 0.0, False
    for run in each(root, "r"):
        paragraph = next(run.iterancestors("{*}p"), None)
        if paragraph is not None and paragraph is not last_paragraph:
            inherited = styles.format_of(_value(paragraph, "{*}pPr/{*}pStyle"))
            last_paragraph, after_digit = paragraph, False
        format = inherited
        if (own := run.find("{*}rPr")) is not None:
            format = inherited | styles.format_of(_value(own, "{*}rStyle")) | _format(own)
        look, height = _look(format), float(format.get("position", "0").rstrip("ptcmin"))
        if look is Look.PLAIN and after_digit:
            look = look_after_digit(height, last_height)
        texts = run.findall("{*}t")
        for text in texts if "font" in format else ():
            text.text = in_font(text.text or "", format["font"])
        if look in {Look.HIDDEN, Look.WITHDRAWN}:
            if any((text.text or "").strip() for text in run.iter("{*}t")):
                rewritten.unread.append(omissions.left_out_as(look))
            run[:] = run.findall("{*}fldChar")
        elif look is not Look.PLAIN:
            for text in texts:
                text.text = as_shown(text.text or "", look)
        elif texts:
            last_height, after_digit = height, (texts[-1].text or "")[-1:].isdigit()


def _join_paragraphs(root: Element) -> None:
    """Where the mark that ends a paragraph is deleted or hidden, the next paragraph runs on from it.

    So it does from a drop cap, which Word keeps as a paragraph of its own.
    """
    frames = (frame for frame in each(root, "framePr") if attribute(frame, "dropCap", "none") != "none")
    joined = [frame.getparent().getparent() for frame in frames]
    for mark in reversed(list(each(root, "del", "moveFrom", "vanish"))):
        properties = mark.getparent().getparent()
        if local_name(properties) == "pPr" and is_on(attribute(mark, "val", "1")):
            joined.append(properties.getparent())
    for paragraph in dict.fromkeys(joined):
        following = paragraph.getnext()
        if following is not None and local_name(following) == "p":
            runs = [child for child in paragraph if local_name(child) != "pPr"]
            start = int(following.find("{*}pPr") is not None)
            following[start:start] = runs
            remove(paragraph)


def _move_text_boxes(root: Element) -> None:
    """A box floats beside the paragraph that anchors it, so it is read after that paragraph and not in its middle."""
    for art in each(root, "textpath"):  # WordArt
        if (run := next(art.iterancestors("{*}r"), None)) is not None and art.get("string"):
            art.addnext(new_element(run, "txbxContent", _paragraph(run, art.get("string"))))
    for run in each(root, "r"):
        for child in run.iterchildren("{*}drawing", "{*}pict", "{*}AlternateContent"):
            paragraph = next(run.iterancestors("{*}p"), None)
            withdrawn = local_name(run.getparent()) in {"del", "moveFrom"}
            if paragraph is not None and not withdrawn and next(each(child, "txbxContent", "chart"), None) is not None:
                paragraph.append(new_element(run, "r", child))


def _include_chunks(package: Package, name: str, rewritten: Rewritten, attachments: Attachments) -> None:
    """An altChunk is a whole file, often HTML, that Word shows in its place."""
    files = package.related(name, "aFChunk", "afChunk")
    for chunk in each(package.xml(name), "altChunk"):
        file = files.get(reference_id(chunk), "missing part")
        step = partial(_include, attachments, package.parts.get(file, b""), file.rpartition("/")[2])
        chunk.getparent().replace(chunk, _paragraph(chunk, rewritten.placeholder(step)))


def _include(attachments: Attachments, data: bytes, name: str, builder: ReadingBuilder) -> None:
    is_markup = name.endswith(".dat") and data.lstrip().startswith(b"<")  # Its name says nothing of its kind.
    builder.include(attachments.read(data, f"{name}.html" if is_markup else name))


def _paragraph(like: Element, text: str) -> Element:
    return new_element(like, "p", new_element(like, "r", new_element(like, "t", text=text)))
