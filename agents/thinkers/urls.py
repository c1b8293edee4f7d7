from django.urls import path

from agents.thinkers import views

# A run's result has the same addresses whatever its kind, and `agents.finders.urls` routes them.
urlpatterns = [path("runs/new/<str:slug>/", views.new_run, name="new-thinker-run")]
