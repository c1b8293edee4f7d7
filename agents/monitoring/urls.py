from django.urls import path

from agents.monitoring import metrics, views

urlpatterns = [
    path("metrics", metrics.metrics, name="metrics"),
    path("settings/alerts/", views.alert_list, name="alerts"),
    path("settings/alerts/<int:id>/acknowledge/", views.acknowledge, name="alert-acknowledge"),
    path("settings/webhooks/", views.webhook_list, name="webhooks"),
    path("settings/webhooks/<int:id>/", views.webhook_page, name="webhook"),
    path("settings/webhooks/<int:id>/secret/", views.replace_secret, name="webhook-secret"),
    path("settings/webhooks/<int:id>/test/", views.send_test, name="webhook-test"),
    path("settings/webhooks/<int:id>/resend/", views.send_again, name="webhook-resend"),
    path("settings/webhooks/<int:id>/deliveries/<int:delivery_id>/resend/", views.send_again, name="webhook-resend"),
    path("settings/webhooks/<int:id>/delete/", views.delete, name="webhook-delete"),
]
