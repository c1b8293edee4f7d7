from datetime import timedelta

from django.db import models

KEPT_FOR = timedelta(days=7)


class Submission(models.Model):
    """A request that must take effect only once, with the reply that any repeat of it gets. See `agents.web.once`."""

    key = models.CharField(primary_key=True, help_text="A digest of the sender and their key for the request.")
    contents = models.CharField(help_text="A digest of the request, to notice a key that is used for another.")
    reply = models.BinaryField(null=True, help_text="Encrypted. Null while the request is being handled.")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return self.key
