from django.urls import path

from agents.erasure import views

urlpatterns = [
    path("settings/erasure/", views.search_list, name="erasures"),
    path("settings/erasure/<int:id>/", views.search_page, name="erasure"),
    path("settings/erasure/<int:id>/tick/", views.tick, name="erasure-tick"),
    path("settings/erasure/<int:id>/inspect/", views.inspect, name="erasure-inspect"),
    path("settings/erasure/<int:id>/export.zip", views.export, name="erasure-export"),
    path("settings/erasure/<int:id>/erase/", views.erase, name="erasure-erase"),
    path("settings/erasure/<int:id>/resume/", views.resume, name="erasure-resume"),
    path("settings/erasure/<int:id>/discard/", views.discard, name="erasure-discard"),
]
