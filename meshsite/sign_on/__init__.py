"""Signing in through a company's identity provider, with OpenID Connect."""
