"""Limits that both the application and its interfaces depend on."""

# The default and the maximum number of matches in an answer.
DEFAULT_LIMIT = 5
MAX_MATCHES = 50

# Slack may retry a request for up to a day.
IDEMPOTENCY_KEY_TTL_SECONDS = 2 * 86_400
