"""Receive GitHub webhooks, which update the affected sources and can trigger a comment on a new issue."""
