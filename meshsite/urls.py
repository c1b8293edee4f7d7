from django.contrib import admin
from django.contrib.auth import views as auth
from django.urls import include, path

from meshsite import accounts, health, pages
from meshsite.api import api, server_error
from meshsite.handbook import views as handbook
from meshsite.sign_on import views as sign_on

handler500 = server_error
urlpatterns = [
    path("", pages.home, name="home"),
    path("healthz", health.healthz, name="healthz"),
    path("model-status/", pages.model_status, name="model-status"),
    path("handbook/", handbook.page, name="handbook"),
    path("handbook/<slug:slug>/", handbook.page, name="handbook"),
    path("sign-in/", accounts.SignIn.as_view(), name="sign-in"),
    path("sign-in/provider/", sign_on.begin, name="sign-on"),
    path("sign-in/callback/", sign_on.callback, name="sign-on-callback"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path("welcome/<slug:secret>/", accounts.welcome, name="welcome"),
    path("", include("agents.configuration.urls")),
    path("", include("agents.runs.urls")),
    path("", include("agents.finders.urls")),
    path("", include("agents.thinkers.urls")),
    path("", include("agents.conversations.urls")),
    path("", include("agents.named.urls")),
    path("", include("agents.review.urls")),
    path("", include("agents.review.lessons.urls")),
    path("", include("agents.erasure.urls")),
    path("", include("agents.monitoring.urls")),
    path("admin/", admin.site.urls),
    path("api/", api.urls),
]
