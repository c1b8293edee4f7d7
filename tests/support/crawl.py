"""Finds the site's pages by following links, and reads their forms as a browser would."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass
from urllib.parse import parse_qs, urldefrag, urlencode, urljoin, urlsplit
from uuid import uuid4

from django.urls import resolve
from lxml import html

PAGES_OF_A_ROUTE = 4
# Conditions in XPath.
SUBMITS = "self::button and not(@type='button' or @type='reset' or @disabled or @hx-post)"
EDITABLE = "(self::input or self::select or self::textarea) and @name and not(@disabled or @readonly or @type='hidden')"


def route_of(address):
    return resolve(urlsplit(address).path).route


def parse(response):
    return html.document_fromstring(response.text.strip() or "<p></p>")


def pages_from(client, *starts):
    """
    Returns the response of each HTML page that links and GET forms lead to, by address. To stay quick, it visits
    only the first few of a route, and besides those the `starts` and one for each set of names in a query.
    """
    waiting, seen, pages = list(starts), set(), {}
    visits = Counter()
    while waiting:
        parts = urlsplit(address := waiting.pop(0))
        if parts.netloc or address in seen:
            continue
        seen.add(address)
        visits[kind := (route_of(address), *sorted(parse_qs(parts.query)))] += 1
        if address not in starts and visits[kind] > (1 if parts.query else PAGES_OF_A_ROUTE):
            continue
        response = client.get(address)
        assert response.status_code < 500, address
        if "Location" in response:
            waiting.append(urldefrag(urljoin(address, response["Location"])).url)
        elif response.get("Content-Type", "").startswith("text/html") and not response.streaming:
            pages[address] = response
            page = parse(response)
            waiting += [urldefrag(urljoin(address, link)).url for link in page.xpath("//a/@href")]
            for form in page.xpath("//form[not(@method or @hx-post)]"):
                waiting.append(with_query(urljoin(address, form.get("action", "")), form))
    return pages


def with_query(address, form):
    return f"{urlsplit(address).path}?{urlencode(form.form_values())}"


@dataclass
class Action:
    """One way to POST from a page: a button of a form, or an element with hx-post."""

    page: str
    address: str
    form: html.FormElement
    button: tuple = ()
    key: str | None = None  # Sent by htmx, which has no CSRF field to be known by.

    def __str__(self):
        return f"POST {self.address} {'='.join(self.button)}".strip()

    @property
    def controls(self):
        return self.form.xpath(f".//*[{EDITABLE}][not(ancestor::fieldset[@disabled])]")

    def values(self, name):
        return [value for field, value in self.form.form_values() if field == name]

    def send(self, client):
        data = {}
        for name, value in [*self.form.form_values(), *filter(None, [self.button])]:
            data.setdefault(name, []).append(value or "")
        return client.post(
            self.address, data, headers={"HX-Request": "true", "Idempotency-Key": self.key} if self.key else {}
        )


def actions_on(address, response):
    page = parse(response)
    for element in page.xpath("//form[@method='post' or @hx-post] | //*[@hx-post][not(self::form)]"):
        # A form with no CSRF field can only be sent by a script, which goes through htmx.
        by_htmx = "hx-post" in element.attrib or not element.xpath(".//*[@name='csrfmiddlewaretoken']")
        target = element.get("hx-post", element.get("action", ""))
        buttons = element.xpath(f".//*[{SUBMITS}]") if element.tag == "form" else [element]
        for button in buttons:
            yield Action(
                page=address,
                address=urldefrag(urljoin(address, button.get("formaction", target))).url,
                form=_fields_sent_with(element, page),
                button=(button.get("name"), button.get("value", "")) if button.get("name") else (),
                key=str(uuid4()) if by_htmx else None,
            )


def _fields_sent_with(element, page):
    sources = element.xpath("ancestor-or-self::form")
    if included := element.get("hx-include"):
        sources.append(page.get_element_by_id(included.removeprefix("#")))
    form = html.Element("form")
    form.extend(deepcopy(child) for source in sources for child in source)
    # A browser drops the line break that follows the opening tag.
    for textarea in form.iter("textarea"):
        textarea.text = (textarea.text or "").removeprefix("\n")
    return form
