"""The two ends of a sign-in through the provider: the way out to it, and the way back."""

import logging

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from meshsite.accounts import sign_in_briefly
from meshsite.sign_ins import log_failed_sign_in
from meshsite.sign_on.people import KeptOut, SignOnFailed, admit

logger = logging.getLogger(__name__)


@login_not_required
@require_safe
def begin(request: HttpRequest) -> HttpResponse:
    """Sends the browser to the provider. A link leads here, since our Content-Security-Policy stops a form."""
    if not settings.SIGN_ON:
        return _not_set_up(request)
    from meshsite.sign_on import provider  # Only an installation with sign-on spends the time to load Authlib.

    path = reverse("sign-on-callback")
    callback = settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
    destination = LoginView(request=request).get_success_url()
    try:
        return HttpResponseRedirect(
            provider.begin(request, settings.SIGN_ON, callback=callback, destination=destination)
        )
    except SignOnFailed as failure:
        return _explain(request, failure, destination=destination)


@login_not_required
@require_safe
def callback(request: HttpRequest) -> HttpResponse:
    """Signs in the person whom the provider has sent back."""
    if not settings.SIGN_ON:
        return _not_set_up(request)
    from meshsite.sign_on import provider

    destination = ""
    try:
        claims, destination = provider.finish(request, settings.SIGN_ON)
        account = admit(claims, settings.SIGN_ON)
    except SignOnFailed as failure:
        if isinstance(failure, provider.Unfinished) and request.user.is_authenticated:  # Back, or a reload.
            return redirect("home")
        if isinstance(failure, KeptOut):
            log_failed_sign_in(failure.account, f"With sign-on. {failure.logged}")
        return _explain(request, failure, destination=destination)
    sign_in_briefly(request, account)
    return HttpResponseRedirect(destination)


def _not_set_up(request: HttpRequest) -> HttpResponse:
    messages.info(request, "This installation has no identity provider. Sign in with your password.")
    return redirect("sign-in")


def _explain(request: HttpRequest, failure: SignOnFailed, *, destination: str) -> HttpResponse:
    logger.warning("A sign-in through the identity provider failed: %s", failure)
    context = {"explanation": str(failure), "next": destination}
    return render(request, "accounts/sign_on_failed.html", context, status=failure.status)
