"""Callbacks that serve every detector."""
