from django.urls import path

from agents.conversations.rendering import ConversationFeed
from agents.conversations.views import conversations, records, thresholds
from agents.live import RevisionConsumer

urlpatterns = [
    path("conversations/", conversations.conversation_list, name="conversations"),
    path("conversations/others/", conversations.others_list, name="conversations-others"),
    path("conversations/new/", conversations.start, name="conversation-start"),
    path("conversations/<int:id>/", conversations.conversation_page, name="conversation"),
    path("conversations/<int:id>/details/", conversations.details, name="conversation-details"),
    path("conversations/<int:id>/inspect/", conversations.inspect, name="conversation-inspect"),
    path("conversations/<int:id>/post/", conversations.compose, name="conversation-post"),
    path("conversations/<int:id>/dream/", conversations.dream_now, name="conversation-dream"),
    path("conversations/<int:id>/delete/", conversations.delete, name="conversation-delete"),
    path("conversations/messages/<int:id>/", conversations.message_link, name="message"),
    path("conversations/messages/<int:id>/stop/", conversations.stop, name="message-stop"),
    path("conversations/messages/<int:id>/retry/", conversations.retry, name="message-retry"),
    path("conversations/memories/", records.memory_list, name="memories"),
    path("conversations/memories/<int:id>/", records.memory_page, name="memory"),
    path("conversations/memories/<int:id>/ask/", records.ask_to_share, name="memory-ask"),
    path("conversations/commitments/", records.commitment_list, name="commitments"),
    path("conversations/commitments/<int:id>/", records.commitment_page, name="commitment"),
    path("conversations/commitments/<int:id>/close/", records.close_commitment, name="commitment-close"),
    path("conversations/dreams/", records.dream_list, name="dreams"),
    path("conversations/dreams/<int:id>/", records.dream_page, name="dream"),
    path("settings/thresholds/", thresholds.thresholds_page, name="thresholds"),
    path("settings/thresholds/<slug:key>/shipped/", thresholds.take_up, name="thresholds-take-up"),
]
socket_urlpatterns = [path("live/conversations/<int:id>/", RevisionConsumer.as_asgi(feed=ConversationFeed()))]
