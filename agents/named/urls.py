from django.urls import path

from agents.named import views

app_name = "named"
DECISION = "agents/<slug:slug>/decisions/<slug:name>/"

urlpatterns = [
    path("decisions/", views.decision_list, name="list"),
    path(DECISION, views.decision_page, name="decision"),
    path(f"{DECISION}versions/<int:number>/", views.decision_page, name="version"),
]
