from django.contrib.admin import apps


class LedgerAdmin(apps.SimpleAdminConfig):
    """Django's admin without its discovery of other apps' models: the ledger is all that it shows."""

    default_site = "agents.ledger.admin.site.LedgerSite"
