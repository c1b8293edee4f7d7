"""Rewrites a PowerPoint deck so that each slide opens with its number and holds only what it shows."""

from .. import omissions
from ..attachments import Attachments
from ..marks import Look, as_shown, in_font, look_at_height
from .blocks import Rewritten
from .package import Element, Package, attribute, each, is_on, new_element, reference_id, remove

_DRAWING = "http://schemas.openxmlformats.org/drawingml/2006/main"


def rewrite_pptx(package: Package, attachments: Attachments) -> Rewritten:
    rewritten = Rewritten()
    main = package.main_part("ppt/presentation.xml")
    slides = package.related(main, "slide")
    listed = package.xml(main).iterfind("{*}sldIdLst/{*}sldId")
    for number, entry in enumerate(list(listed), 1):
        name = slides[reference_id(entry)]
        slide, notes = package.xml(name), package.related_xml(name, "notesSlide")
        shapes = slide.find("{*}cSld/{*}spTree")
        if slide.get("show") in {"0", "false"}:
            rewritten.unread.append(omissions.HIDDEN_SLIDES)
            for part in [shapes, *notes]:
                part.clear()
            continue
        for part in [slide, *notes, *package.related_xml(name, "diagramData")]:
            apply_drawing_formats(part, rewritten)
        if package.related(name, "comments"):
            rewritten.unread.append(omissions.COMMENTS)
        shapes.insert(0, _text_shape(shapes, rewritten.slide_start(number)))
        shapes.extend(_text_shape(shapes, text) for text in package.attach_embedded(name, rewritten, attachments))
    rewritten.data = package.zipped()
    return rewritten


def apply_drawing_formats(root: Element, rewritten: Rewritten) -> None:
    """Drop hidden shapes and struck-out runs, and spell out raised figures. Worksheets use the same markup."""
    for properties in each(root, "cNvPr"):
        shape = properties.getparent().getparent()
        if is_on(properties.get("hidden")) and shape.getparent() is not None:
            if any(text.text for text in shape.iter("{*}t")):
                rewritten.unread.append(omissions.HIDDEN_TEXT)
            remove(shape)
    for properties in each(root, "rPr"):
        text = properties.getparent().find("{*}t")
        if text is not None and text.text:
            shown = in_font(text.text, attribute(properties.find("{*}latin"), "typeface"))
            font = attribute(properties.find("{*}sym"), "typeface")  # It holds for private-use characters only.
            shown = "".join(in_font(one, font) if one >= "\uf000" else one for one in shown)
            text.text = as_shown(shown, look := _look(properties))
            if look is Look.WITHDRAWN:
                rewritten.unread.append(omissions.WITHDRAWN)


def _look(properties: Element) -> Look:
    if properties.get("strike", "noStrike") != "noStrike":
        return Look.WITHDRAWN
    return look_at_height(float(properties.get("baseline", "0").rstrip("%")))


def _text_shape(like: Element, text: str) -> Element:
    paragraph = like.makeelement(f"{{{_DRAWING}}}p")
    paragraph.append(new_element(paragraph, "r", new_element(paragraph, "t", text=text)))
    return new_element(like, "sp", new_element(like, "txBody", paragraph))
