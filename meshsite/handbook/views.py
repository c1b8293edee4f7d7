"""The handbook's pages. Anyone may read them, since they hold nobody's data and an audience follows quotes to them."""

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import escape
from django.utils.safestring import mark_safe
from django.views.decorators.http import require_safe

from meshsite.handbook.book import BY_SLUG, FRONT_PAGE, LINK


@login_not_required
@require_safe
def page(request: HttpRequest, slug: str = FRONT_PAGE.slug) -> HttpResponse:
    """Shows a page, and marks the sentence whose number is in `quote`."""
    if slug not in BY_SLUG:
        raise Http404
    shown, quote = BY_SLUG[slug], request.GET.get("quote")
    sentences = [(_as_html(line), str(number) == quote) for number, line in enumerate(shown.lines, 1)]
    return render(request, "handbook/page.html", {"shown": shown, "sentences": sentences, "pages": BY_SLUG.values()})


def _as_html(line: str) -> str:
    return mark_safe(
        LINK.sub(lambda link: f'<a href="{reverse("handbook", args=[link[2]])}">{link[1]}</a>', escape(line))
    )
