from django.urls import path

from agents.configuration import account, agents, decision_settings, events, people

urlpatterns = [
    path("settings/", decision_settings.first_tab, name="settings"),
    path("settings/models/", decision_settings.decision_model, name="settings-models"),
    path("settings/models/preview/", decision_settings.preview, name="settings-preview"),
    path("settings/models/built-in/", decision_settings.builtin_progress, name="settings-builtin"),
    path("settings/models/test/", decision_settings.test_connection, name="settings-test"),
    path("settings/agents/", agents.agent_list, name="settings-agents"),
    path("settings/agents/<slug:slug>/", agents.agent_page, name="settings-agent"),
    path("settings/agents/<slug:slug>/test/", agents.test_text_models, name="settings-agent-test"),
    path("settings/people/", people.people_list, name="settings-people"),
    path("settings/people/<int:id>/", people.person_page, name="settings-person"),
    path("settings/people/<int:id>/link/", people.new_link_page, name="settings-person-link"),
    path("settings/people/<int:id>/deactivate/", people.deactivate_person, name="settings-person-deactivate"),
    path("settings/people/<int:id>/reactivate/", people.reactivate_person, name="settings-person-reactivate"),
    path("settings/tokens/", account.tokens, name="settings-tokens"),
    path("settings/tokens/<int:id>/revoke/", account.revoke, name="settings-token-revoke"),
    path("settings/password/", account.password, name="settings-password"),
    path("settings/events/", events.event_log, name="settings-events"),
    path("settings/events/export.<slug:extension>", events.export, name="settings-events-export"),
]
