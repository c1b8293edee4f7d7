from django.urls import include, path

from agents.named.examples import views as examples
from agents.named.views import connecting, editing, reading

app_name = "named"
DECISION = "agents/<slug:slug>/decisions/<slug:name>/"

urlpatterns = [
    path("decisions/", reading.decision_list, name="list"),
    path("decisions/new/", editing.new, name="new"),
    path(DECISION, reading.decision_page, name="decision"),
    path(f"{DECISION}edit/", editing.edit, name="edit"),
    path(f"{DECISION}delete/", editing.delete, name="delete"),
    path(f"{DECISION}try/", connecting.try_decision, name="try"),
    path(f"{DECISION}token/", connecting.make_token, name="token"),
    path(f"{DECISION}versions/", reading.history, name="history"),
    path(f"{DECISION}versions/<int:number>/", reading.version_page, name="version"),
    path(f"{DECISION}versions/<int:number>/restore/", editing.restore, name="restore"),
    path("decisions/sample/", examples.load_sample, name="sample"),
    path("decisions/sample.csv", examples.download_sample, name="sample-file"),
    path(f"{DECISION}examples/", include("agents.named.examples.urls")),
    path(f"{DECISION}measure/", include("agents.named.measuring.urls")),
]
