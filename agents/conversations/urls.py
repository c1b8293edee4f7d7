from django.urls import path

from agents.conversations import views
from agents.conversations.rendering import ConversationFeed
from agents.live import RevisionConsumer

urlpatterns = [
    path("conversations/", views.conversation_list, name="conversations"),
    path("conversations/new/", views.start, name="conversation-start"),
    path("conversations/<int:id>/", views.conversation_page, name="conversation"),
    path("conversations/<int:id>/post/", views.compose, name="conversation-post"),
    path("conversations/<int:id>/dream/", views.dream_now, name="conversation-dream"),
    path("conversations/<int:id>/delete/", views.delete, name="conversation-delete"),
    path("conversations/messages/<int:id>/", views.message_link, name="message"),
    path("conversations/memories/", views.memory_list, name="memories"),
    path("conversations/memories/<int:id>/", views.memory_page, name="memory"),
    path("conversations/memories/<int:id>/ask/", views.ask_to_share, name="memory-ask"),
    path("conversations/commitments/", views.commitment_list, name="commitments"),
    path("conversations/commitments/<int:id>/", views.commitment_page, name="commitment"),
    path("conversations/dreams/", views.dream_list, name="dreams"),
    path("conversations/dreams/<int:id>/", views.dream_page, name="dream"),
    path("settings/thresholds/", views.thresholds_page, name="thresholds"),
]
socket_urlpatterns = [path("live/conversations/<int:id>/", RevisionConsumer.as_asgi(feed=ConversationFeed()))]
