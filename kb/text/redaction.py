"""Replace credentials with a marker before text is stored, logged or displayed."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ahocorasick_rs import BytesAhoCorasick, MatchKind

REDACTION_MARKER = "[redacted]"

_PLACEHOLDER_PATTERN = re.compile(
    r"""\$\{|\$\(|\$[A-Z_]+\d?$|\$[a-z_:]+$|\$env:|\{|<|%\w+%|%[s(]|\[(?:redacted|hidden|filtered|masked)
    |(?:[*xX.•…#_-]+|redacted|none|null|nil|true|false|undefined)$
    |(?:(?:your|my|the)[_-]?(?:[a-z]+[_-]){0,3})?(?:password|pass|pwd|token|secret|key)(?:[_-]here)?$""",
    re.VERBOSE | re.IGNORECASE,
)
# Source code that reads a secret or declares its type, such as `os.environ[…]`, is not a secret.
_CODE_EXPRESSION_PATTERN = re.compile(
    r"[A-Za-z_][A-Za-z_.:]*(?:[(<]|\[(?:$|[A-Z]))|(?:self|this|args|os|config|settings|env|process|secrets)\."
    r"|[a-z_.]*(?:password|token|secret|_key)$|(?:str|string|String|bytes|bool|int|Optional)$"
)
# Words that describe a secret in the position of its value: "password: required".
_STATUS_WORD_PATTERN = re.compile(
    r"(?:required|optional|missing|invalid|incorrect|wrong|expired|empty|unset|not|no|yes|is|the|an?|must"
    r"|cannot|can|failed|error|denied|sorry|permission|authentication|command|field|this|please|unknown"
    r"|read|write|found|too|unable|could|value|using)\W?$",
    re.IGNORECASE,
)
# A prefix that identifies "token" as a credential: `access_token`.
_TOKEN_QUALIFIER_PATTERN = re.compile(
    r"(?:access|auth|api|refresh|session|security|bearer|private|secret|bot|oauth|id|hf|hub|gh|github|gitlab"
    r"|npm|pypi|slack|publish|csrf|vault)[_-]?$",
    re.IGNORECASE,
)
_ANSI_ESCAPE_PATTERN = re.compile(r"\x1b\[[0-9;]*[mK]")
# The remainder of a secret that a terminal or mail client wrapped to the next line.
_WRAPPED_SECRET_PATTERN = re.compile(
    r"\r?\n(?P<secret>(?=[\w+/=.-]*\d)(?=[\w+/=.-]*[a-zA-Z])[\w+/=.-]{8,}+)(?![^\s\"'&,)\]])"
)
_MIN_WRAP_WIDTH_CHARS = 60
_MIN_RANDOM_SECRET_CHARS = 12
_MIN_QUALIFIED_TOKEN_CHARS = 6
_UPPERCASE_RATIO_THRESHOLD = 0.25
_QUALIFIER_LOOKBEHIND_CHARS = 10
_ESCAPE_LOOKBEHIND_CHARS = 3
# The end of a rejected match is scanned again, because a real credential may start there.
_RESCAN_OVERLAP_CHARS = 200
_HORIZONTAL_RULE_TRIGGER = "-" * 16


def _is_literal(match: re.Match[str]) -> bool:
    """Return whether the secret in `match` is a literal value rather than a placeholder."""
    return not _PLACEHOLDER_PATTERN.match(match["secret"])


def _is_random_secret(match: re.Match[str]) -> bool:
    """Return whether the secret in `match` is a long literal with the character mix of a generated key."""
    secret = match["secret"]
    if len(secret) < _MIN_RANDOM_SECRET_CHARS or secret.isdigit():
        return False
    is_mixed = any(map(str.isdigit, secret)) or sum(
        map(str.isupper, secret[1:])
    ) > _UPPERCASE_RATIO_THRESHOLD * len(secret)
    return is_mixed and _is_literal(match)


def _is_random_at_word_start(match: re.Match[str]) -> bool:
    """Return whether `match` is a random secret that starts a word or follows an escape such as `%20`."""
    prefix = match.string[max(0, match.start() - _ESCAPE_LOOKBEHIND_CHARS) : match.start()]
    starts_word = not prefix[-1:].isalnum() or "\\" in prefix or "%" in prefix
    return starts_word and _is_random_secret(match)


def _is_password(match: re.Match[str]) -> bool:
    """Return whether the value in `match` is a password rather than a placeholder, source code or prose."""
    secret = match["secret"]
    if not _is_literal(match) or _STATUS_WORD_PATTERN.match(secret):
        return False
    if match["quote"]:
        return True
    if secret.startswith("id=") or _CODE_EXPRESSION_PATTERN.match(secret):
        return False
    suffix = match.string[match.end() : match.end() + 2]
    starts_sentence = secret.isalpha() and suffix[:1] == " " and suffix[1:].isalpha()
    return "=" in match["operator"] or not starts_sentence


def _is_random_password(match: re.Match[str]) -> bool:
    return _is_random_secret(match) and _is_password(match)


def _is_token(match: re.Match[str]) -> bool:
    """Return whether `match` is an access token rather than a token of a parser or language model.

    Either the name must have a qualifier such as `api_`, or the value must be random.
    """
    if not _is_password(match):
        return False
    prefix = match.string[max(0, match.start() - _QUALIFIER_LOOKBEHIND_CHARS) : match.start()]
    if _TOKEN_QUALIFIER_PATTERN.search(prefix):
        return len(match["secret"]) >= _MIN_QUALIFIED_TOKEN_CHARS
    return _is_random_secret(match)


def _is_non_path_password(match: re.Match[str]) -> bool:
    """Return whether the `pwd` value in `match` is a password rather than the working directory."""
    return not re.match(r"[/~]|[A-Z]:\\", match["secret"]) and _is_password(match)


@dataclass(frozen=True, slots=True)
class CredentialRule:
    """A rule that detects one kind of secret, with an `example` that the tests run.

    `pattern` is matched only where one of the lower-case `triggers` starts. Its `secret` group is redacted
    if `is_secret` accepts the match.
    """

    triggers: tuple[str, ...]
    pattern: str
    example: str
    is_secret: Callable[[re.Match[str]], bool] = _is_literal


_VALUE_REGEX = (
    r"""(?P<quote>\\?["'“‘])?(?P<secret>(?(quote)(?:[^"'”’\\\r\n]|\\[^"'nr\r\n]){1,4000}+"""
    r"""|(?:\[redacted\]|[^\s"'`,;&)\]}\\=:>](?:[^\s"'`,;&)\]}\\]|[,;&](?=[^\s"'=]{1,40}+(?!=)))*+)))"""
)
_ASSIGNMENT_REGEX = (
    r"""(?P<operator>(?:\\?["'”’])?\]?[ \t\xa0]{0,20}(?:=>|:=|=|:)[ \t\xa0]{0,20})(?:b(?=["']))?"""
    + _VALUE_REGEX
)
_PASSWORD_TRIGGERS = (
    "password",
    "passwd",
    "passphrase",
    "_pass",
    "secret",
    "api_key",
    "api-key",
    "apikey",
    "api key",
)
_KEY_TRIGGERS = tuple(
    f"{kind}{separator}key"
    for kind in ("access", "account", "private", "secret", "license", "encryption", "signing", "subscription")
    for separator in ("", "_", "-")
)

CREDENTIAL_RULES = (
    CredentialRule(
        ("-----begin ",),
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?P<secret>"
        r"(?:(?!-----BEGIN)[\s\S]){16,12000}?(?=-----END)|(?:(?:[\s>]|\\[nr]){1,20}+[A-Za-z0-9+/=]{16,}+)++)",
        "-----BEGIN RSA PRIVATE KEY-----\nMIIEFAKEexample0000000000\n-----END RSA PRIVATE KEY-----",
        lambda match: True,
    ),
    # API keys that have an issuer-specific prefix.
    CredentialRule(("akia", "asia"), r"(?P<secret>A[KS]IA[A-Z0-9]{16})\b", "id AKIAFAKE0000EXAMPLE0"),
    CredentialRule(
        (
            *(
                "ghp_",
                "gho_",
                "ghu_",
                "ghs_",
                "ghr_",
                "github_pat_",
                "glpat-",
                "xox",
                "xapp-",
                "sk-",
                "sk_live_",
            ),
            *("sk_test_", "rk_live_", "aiza", "ya29.", "pypi-ag", "dckr_pat_", "atatt", "hvs.", "whsec_"),
        ),
        r"(?P<secret>(?:ya29\.|hvs\.)?[\w-]{20,}+)",
        "using ghp_FAKE0000example1111FAKE",
        _is_random_at_word_start,
    ),
    CredentialRule(
        ("hf_", "npm_", "gsk_", "cbk_"),
        r"(?P<secret>[a-z]++_[A-Za-z0-9]{20,}+)",
        "login hf_FAKE0000example1111FAKE",
        _is_random_at_word_start,
    ),
    CredentialRule(
        ("eyj",),
        r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}+\.[\w-]{6,}+\.[\w-]*+)",
        "got eyJFAKEhead0.eyJFAKE0.FAKEsig",
    ),
    CredentialRule(
        ("hooks.slack.com/",),
        r"hooks\.slack\.com/\w+/(?P<secret>[\w/]{16,})",
        "hooks.slack.com/services/T0FAKE/B0FAKE/FAKE0000",
    ),
    CredentialRule(
        ("://",),
        r"://[^\s/:]{0,200}+:(?!\d{1,5}/)(?P<secret>[^\s/\"<>]{1,2000})@(?=[\w\[])",
        "postgresql://shop:FAKE@pw@db.example/shop",
    ),
    # A token is often passed as the user name in a URL.
    CredentialRule(
        ("://",),
        r"://(?P<secret>[\w-]{20,}+)@",
        "https://FAKE0000example1111FAKE@git.example",
        _is_random_secret,
    ),
    CredentialRule(
        ("authorization",),
        r"""(?i:authorization)\\?["']?\]?[ \t]?[:=,][ \t]{0,9}b?\\?["']?"""
        r"(?i:(?:bearer|basic|token|bot|negotiate|apikey)[ \t]+"
        r"|(?=[a-z+/_-]{0,40}\d))(?P<secret>[\w.~+/=:-]{6,}+)",
        "Authorization: Basic RkFLRTpGQUtF",
    ),
    CredentialRule(
        ("bearer ",),
        r"(?i:bearer) (?P<secret>[\w.~+/=-]++)",
        "sent Bearer FAKE0000example",
        _is_random_secret,
    ),
    CredentialRule(
        ("cookie",),
        r"""(?i:cookie)\\?["']?:[ \t]{0,9}\\?["']?(?P<secret>[\w.-]{1,80}=[^\r\n"'\\]++)""",
        "Cookie: session=FAKE; theme=FAKE",
    ),
    CredentialRule(
        ("signature=", "sig=", "credential=", "?key=", "&key="),
        r"[?&]?\w+=(?P<secret>[\w%+/=.~-]++)",
        "https://files.example/a?X-Amz-Signature=FAKE0000example&x=1",
        _is_random_secret,
    ),
    CredentialRule(
        (*_PASSWORD_TRIGGERS, *_KEY_TRIGGERS),
        r"(?<!NO)(?i:_?(?:pass(?:word|wd|phrase)?|secret|[a-z]{3,12}[ _-]?key(?:_base)?))"
        + _ASSIGNMENT_REGEX,
        '{"client_secret": "FAKE words"}',
        _is_password,
    ),
    CredentialRule(
        ("pwd",), r"(?i:pwd)" + _ASSIGNMENT_REGEX, "Server=db;Pwd=FAKE1;Port=1", _is_non_path_password
    ),
    CredentialRule(("token",), r"(?i:token)" + _ASSIGNMENT_REGEX, "HF_TOKEN=FAKEvalue", _is_token),
    CredentialRule(
        ("auth",),
        r"auth" + _ASSIGNMENT_REGEX,
        '"auth": "RkFLRTpGQUtFMDAwMA=="',
        _is_random_password,
    ),
    CredentialRule(
        ("password>",), r"(?i:password)>(?P<secret>[^<\r\n]{1,200})</", "<password>FAKE1</password>"
    ),
    CredentialRule(
        ("--",),
        r"--(?!disabled?-|no-|ask-|prompt-)(?:[a-z]{1,20}-){0,3}(?:password|passwd|pass|secret|token"
        r"|api-key|access-key)(?P<operator> +)(?!-)" + _VALUE_REGEX,
        "login --password FAKEword --verbose",
        _is_password,
    ),
    CredentialRule(
        ("curl ",),
        r"curl (?:[^\n]{0,300}? )?(?:-u|--user) ?[\"']?[^\s:]{1,80}:(?P<secret>[^\s\"']++)",
        "curl -s -u deploy:FAKE1 https://ci.example",
    ),
)

_CompiledRule = tuple[re.Pattern[str], CredentialRule]


def _compile_rules_by_trigger() -> dict[str, list[_CompiledRule]]:
    """Return the credential rules with their compiled patterns, grouped by trigger."""
    # Horizontal rules would match "--" every two characters. A longer trigger with no rule skips them faster.
    rules_by_trigger: dict[str, list[_CompiledRule]] = {_HORIZONTAL_RULE_TRIGGER: []}
    for rule in CREDENTIAL_RULES:
        for trigger in rule.triggers:
            rules_by_trigger.setdefault(trigger, []).append((re.compile(rule.pattern), rule))
    return rules_by_trigger


_RULES_BY_TRIGGER = _compile_rules_by_trigger()
_RULES_BY_TRIGGER_INDEX = list(_RULES_BY_TRIGGER.values())
_TRIGGER_MATCHER = BytesAhoCorasick(list(map(str.encode, _RULES_BY_TRIGGER)), MatchKind.LeftmostLongest)


def redact_secrets(text: str) -> str:
    """Return `text` with each credential replaced by REDACTION_MARKER, preserving the number of lines."""
    if "\x1b" in text:
        # ANSI escapes can split a secret or its name. They are removed only if `text` contains a secret.
        plain_text = _ANSI_ESCAPE_PATTERN.sub("", text)
        redacted_text = _replace_secrets(plain_text)
        return text if redacted_text == plain_text else redacted_text
    return _replace_secrets(text)


def _replace_secrets(text: str) -> str:
    """Replace each non-blank line of each secret in `text` with REDACTION_MARKER."""
    parts = []
    offset = 0
    for start, end in _find_secret_spans(text):
        lines = text[start:end].split("\n")
        parts.append(text[offset:start])
        parts.append("\n".join(REDACTION_MARKER if line.strip() else line for line in lines))
        offset = end
    return "".join([*parts, text[offset:]])


def _find_secret_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end offsets of each secret in `text`, in order."""
    previous_end = 0
    # A rule skips the text of its last rejected match, which keeps the scan linear in the length of `text`.
    resume_offset_by_pattern: dict[str, int] = {}
    # Encode one byte per character, so that byte offsets equal offsets in `text`.
    lowercase_bytes = text.encode("ascii", "replace").lower()
    for trigger_index, start, _ in _TRIGGER_MATCHER.find_matches_as_indexes(lowercase_bytes):
        for pattern, rule in _RULES_BY_TRIGGER_INDEX[trigger_index]:
            if start < previous_end or start < resume_offset_by_pattern.get(rule.pattern, 0):
                continue
            if not (match := pattern.match(text, start)):
                continue
            if not rule.is_secret(match):
                resume_offset_by_pattern[rule.pattern] = match.end() - _RESCAN_OVERLAP_CHARS
                continue
            while match:
                yield match.span("secret")
                previous_end = match.end()
                match = _match_wrapped_secret(text, previous_end)


def _match_wrapped_secret(text: str, end: int) -> re.Match[str] | None:
    """Match the continuation of a secret that stops at `end`, if its line is long enough to have wrapped."""
    if end < _MIN_WRAP_WIDTH_CHARS or "\n" in text[end - _MIN_WRAP_WIDTH_CHARS : end]:
        return None
    return _WRAPPED_SECRET_PATTERN.match(text, end)
