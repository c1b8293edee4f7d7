"""The processes of an installation: starting, serving from and stopping them."""
