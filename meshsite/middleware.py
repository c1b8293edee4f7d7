from collections.abc import Awaitable, Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponseBase
from django.utils.cache import add_never_cache_headers
from django.utils.decorators import async_only_middleware
from django_htmx.http import HttpResponseClientRedirect

AsyncView = Callable[[HttpRequest], Awaitable[HttpResponseBase]]

POLICY = "; ".join(
    [
        "default-src 'self'",
        # A bar's length is a number in a style attribute.
        "style-src-attr 'unsafe-inline'",
        "img-src 'self' data:",
        "object-src 'none'",
        "base-uri 'none'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    ]
)


@async_only_middleware
def page_headers(get_response: AsyncView) -> AsyncView:
    """
    Sets the Content-Security-Policy, and keeps pages out of the browser's cache. Back then never shows a fragment
    that htmx fetched from the same address, or a page that the person may no longer see.
    """

    async def middleware(request: HttpRequest) -> HttpResponseBase:
        response = await get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        add_never_cache_headers(response)
        return response

    return middleware


class SignInEverywhere(LoginRequiredMiddleware):
    """Requires sign-in on every page that does not opt out. The API asks for a token instead."""

    def process_view(
        self,
        request: Any,
        view_func: Callable[..., HttpResponseBase],
        view_args: tuple[Any, ...],
        view_kwargs: dict[Any, Any],
    ) -> HttpResponseBase | None:
        if request.path_info.startswith("/api/"):
            return None
        redirect = super().process_view(request, view_func, view_args, view_kwargs)
        if redirect and request.htmx:
            # Left to itself, htmx would draw the sign-in page inside a fragment.
            return HttpResponseClientRedirect(redirect["Location"].partition("?")[0])
        return redirect
