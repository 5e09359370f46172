"""Extract product versions and hardware from text, using names learned from the knowledge base."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from string import digits
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

_VERSION_NUMBER_REGEX = (
    r"\d{1,9}(?:\.\d{1,12}){1,7}(?:[-.]?(?:a|b|rc|alpha|beta|dev|post|nightly)(?:\.?\d{1,12})?\b)?"
)
_VERSION_PATTERN = re.compile(
    rf"{_VERSION_NUMBER_REGEX}(?:\+[0-9a-z]{{1,40}})?(?!\d|\.[\d*x])", re.IGNORECASE
)
# Finds candidate versions. Starting with the literal dot lets the regex engine skip ahead to it.
_VERSION_DOT_PATTERN = re.compile(r"\.(?<=\d\.)\d[\d.]*")
# Matches the reversed text before a version: the separator, the product name and the word before the name.
_REVERSED_NAME_PATTERN = re.compile(
    r"""(?P<separator>v?[ \t"'`*(|]*+(?:==|[:=@/-]|si )?[ \t"'`*|]*+(?:noisrev[ _-]?)?)"""
    r"(?P<name>[a-z0-9+][\w.+-]*+)(?: (?P<previous_word>[a-z][\w-]*+))?"
)
# Matches the text before a version that is required or suggested rather than installed.
_REQUIREMENT_PREFIX_PATTERN = re.compile(
    r"\b(?:requir(?!ement already)|expect|need|satisf(?:y|ies)|at least|minimum|no matching|could not find"
    r"|depends on|(?:up|down)grade to|update to|fixed in|from versions|available|supports|must be|than\b)"
    r"(?:(?!\b(?:but|found(?! for)|have|got|installed|using|running|current(?:ly)?)\b|[;.] ).)*$"
)
# Matches the text after a version that is required or missing rather than installed.
_REQUIREMENT_SUFFIX_PATTERN = re.compile(
    r"\)?,? (?:(?:is|was) )?(?:or (?:later|newer|higher|above)|required|needed|not (?:found|available"
    r"|installed)"
    r"|unavailable)|\+(?!\w)"
)
# Hardware that a message recommends is not the hardware on which the program ran.
_RECOMMENDATION_PATTERN = re.compile(
    r"\b(?:consider|please use|try using|switch to|only supported on) .{0,80}"
)
# A number followed by a unit is a measurement, not a version.
_UNIT_SUFFIX_PATTERN = re.compile(r" ?(?:%|[kmg]i?b\b|[mµn]?s\b|sec|min|hour|times\b|x\b|it/s)")
_NON_PRODUCT_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all also an and any are as at be been before between both build but by case
        either for from get got had has have help in installed into is it just latest like line my new
        not now of old on only or our over release returns same section see since so step still than
        that the then this through to took tried try under until up use used uses using v value version
        versions via vs was were when while with works""",
    )
)
_HARDWARE_TOKEN_PATTERN = re.compile(r"[a-z][a-z0-9]*+(?:[.-][a-z0-9]++)*+")
_MAX_SHORT_REPLY_CHARS = 200
_MAX_SHORT_REPLY_LINES = 2
_NAME_LOOKBEHIND_CHARS = 120
_UNIT_LOOKAHEAD_CHARS = 6
# The size of an instance type is the part after the dot: `xlarge` in `inf2.xlarge`.
_MIN_INSTANCE_SIZE_CHARS = 5


class _VersionMention(NamedTuple):
    """A version that a text reports as in use."""

    # The names that the version may belong to, longest first. Empty if no name precedes it.
    names: tuple[str, ...]
    # The text between the name and the version, reversed.
    separator: str
    version: str


@dataclass(frozen=True, slots=True)
class EnvironmentVocabulary:
    """The product names and hardware values that the knowledge base mentions."""

    # Maps a normalized product name to its spelling in the knowledge base.
    products: dict[str, str] = field(default_factory=dict)
    # Maps each lookup key of a hardware value (see `_iter_hardware_keys`) to a category such as `instance`.
    hardware: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_facts(cls, facts: Iterable[tuple[str, str]]) -> EnvironmentVocabulary:
        """Build a vocabulary from `facts` such as `("instance", "inf2.xlarge")` and `("torch", "2.1.2")`."""
        products: dict[str, str] = {}
        category_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for name, value in facts:
            if not name:
                continue
            if re.match(r"v?\d+(?:\.|$)", value):
                products.setdefault(_normalize_product_name(name), name)
            elif _HARDWARE_TOKEN_PATTERN.fullmatch(value.lower()) and re.search(r"\d", value):
                for key in _iter_hardware_keys(value.lower()):
                    category_counts[key][name] += 1
        hardware = {key: max(counts, key=counts.__getitem__) for key, counts in category_counts.items()}
        return cls(products, hardware)


def parse_environment(text: str, vocabulary: EnvironmentVocabulary) -> dict[str, str]:
    """Return the versions and hardware that `text` reports as in use, keyed by their names in `vocabulary`.

    If `text` is a short reply, a version with no product name is returned under the key "".
    """
    environment = _extract_hardware(text.lower(), vocabulary.hardware) if vocabulary.hardware else {}
    is_short_reply = len(text) <= _MAX_SHORT_REPLY_CHARS and text.strip().count("\n") < _MAX_SHORT_REPLY_LINES
    for mention in _find_version_mentions(text):
        if product := _find_product(mention.names, vocabulary):
            # Prefer the more precise version: `Python 3.10.12` over `python3.10` in a path.
            if product not in environment or mention.version.startswith(environment[product] + "."):
                environment[product] = mention.version
        elif is_short_reply and _is_unnamed_version(mention, environment):
            environment.setdefault("", mention.version)
    return environment


def extract_versions(text: str) -> dict[str, str]:
    """Return the versions that `text` gives in a form such as `name 1.2.3`, keyed by lower-case name.

    No vocabulary validates the names, so a number must have three parts or follow `v`, `version` or `==`.
    """
    versions: dict[str, str] = {}
    for names, separator, version in _find_version_mentions(text):
        name = names[-1] if names else ""
        is_explicit_version = version.count(".") > 1 or "v" in separator or "==" in separator
        is_plausible_name = len(name) > 1 and name[0].isalpha() and name not in _NON_PRODUCT_WORDS
        if separator and is_explicit_version and is_plausible_name:
            versions.setdefault(name, version)
    return versions


def compare_versions(left: str, right: str) -> int | None:
    """Return -1, 0 or 1 if `left` is older than, equal to or newer than `right`; None if either is invalid.

    Only the components that both have are compared, so 2.18 equals 2.18.1.
    """
    left_version = _parse_version(left)
    right_version = _parse_version(right)
    if left_version is None or right_version is None:
        return None
    if len(left_version.release) == len(right_version.release):
        if left_version == right_version:
            return 0
        return 1 if left_version > right_version else -1
    for left_component, right_component in zip(left_version.release, right_version.release, strict=False):
        if left_component != right_component:
            return 1 if left_component > right_component else -1
    return 0


def _normalize_product_name(name: str) -> str:
    return name.lower().replace("_", "-").replace(" ", "-")


def _find_product(names: tuple[str, ...], vocabulary: EnvironmentVocabulary) -> str | None:
    """Return the first of `names` that is a product in `vocabulary`, as `vocabulary` spells it."""
    for name in names:
        if product := vocabulary.products.get(_normalize_product_name(name)):
            return product
    return None


def _is_unnamed_version(mention: _VersionMention, environment: dict[str, str]) -> bool:
    """Return whether `mention` follows no word, a common word, or a value that is in `environment`."""
    if not mention.names:
        return True
    preceding_word = mention.names[-1]
    is_non_product = preceding_word in _NON_PRODUCT_WORDS or preceding_word in environment.values()
    return is_non_product and bool(mention.separator)


def _generalize_hardware(value: str) -> str:
    """Normalize the numbers in `value`, so that `inf2.48xlarge` and `inf1.xlarge` give `inf0.xlarge`."""
    family, _, size = value.partition(".")
    generic_family = re.sub(r"\d+[a-z]?$", "0", family)
    return f"{generic_family}.{size.lstrip(digits)}" if size else generic_family


def _iter_hardware_keys(value: str) -> Iterator[str]:
    """Yield the lookup keys of the hardware `value`, most specific first: itself, its pattern, its size."""
    family, _, size = value.partition(".")
    yield value
    # The pattern of a short family such as `a10` would match unrelated tokens.
    if re.match(r"[a-z]{3,}\d", family):
        yield _generalize_hardware(value)
    size_name = size.lstrip(digits)
    if size_name.isalpha() and len(size) >= _MIN_INSTANCE_SIZE_CHARS and not family.isalpha():
        yield f".{size_name}"


def _extract_hardware(lowercase_text: str, category_by_key: dict[str, str]) -> dict[str, str]:
    """Return the hardware values in `lowercase_text`, keyed by their category in `category_by_key`."""
    hardware: dict[str, str] = {}
    category_by_family = {
        key.partition(".")[0]: category for key, category in category_by_key.items() if key[0] != "."
    }
    tokens = _HARDWARE_TOKEN_PATTERN.findall(_RECOMMENDATION_PATTERN.sub("", lowercase_text))
    for token in dict.fromkeys(tokens):
        if token.isalpha():
            continue
        # SageMaker prefixes instance types with `ml.`.
        value = token.removeprefix("ml.")
        category = _find_hardware_category(value, category_by_key, category_by_family)
        # Prefer a full instance type such as `inf2.xlarge` over a bare family.
        if category and (category not in hardware or ("." in value and "." not in hardware[category])):
            hardware[category] = value
    return hardware


def _find_hardware_category(
    value: str, category_by_key: dict[str, str], category_by_family: dict[str, str]
) -> str | None:
    """Look up `value` in `category_by_key`, then as a bare family such as `inf2` in `category_by_family`."""
    for key in _iter_hardware_keys(value):
        if category := category_by_key.get(key):
            return category
    if category := category_by_family.get(value):
        return category
    if value[-1].isdigit() or value[-2].isdigit():
        return category_by_family.get(_generalize_hardware(value))
    return None


def _find_version_mentions(text: str) -> Iterator[_VersionMention]:
    """Yield each version that `text` reports as in use, skipping requirements and measurements."""
    for dot_match in _VERSION_DOT_PATTERN.finditer(text):
        dot_offset = dot_match.start()
        before_dot = text[max(0, dot_offset - _NAME_LOOKBEHIND_CHARS) : dot_offset].rpartition("\n")[2]
        prefix = before_dot.rstrip(digits)
        version_match = _VERSION_PATTERN.match(text, dot_offset - len(before_dot) + len(prefix))
        if not version_match or prefix.endswith("."):
            continue
        end = version_match.end()
        if _UNIT_SUFFIX_PATTERN.match(text[end : end + _UNIT_LOOKAHEAD_CHARS].lower()):
            continue
        prefix = prefix.lower()
        name_match = _REVERSED_NAME_PATTERN.match(prefix[::-1])
        if not name_match and prefix.strip(" v"):
            continue
        if _REQUIREMENT_SUFFIX_PATTERN.match(text, end) or _REQUIREMENT_PREFIX_PATTERN.search(prefix):
            continue
        if not name_match:
            yield _VersionMention((), "", version_match[0])
            continue
        name = name_match["name"][::-1].lstrip(".+-")
        reversed_previous_word = name_match["previous_word"]
        names = (f"{reversed_previous_word[::-1]} {name}", name) if reversed_previous_word else (name,)
        yield _VersionMention(names, name_match["separator"], version_match[0])


def _parse_version(text: str) -> Version | None:
    """Parse the version at the start of `text`, or return None.

    Build metadata (`+4480452af`) and vendor suffixes (`.GA`) have no ordering, so they are dropped.
    """
    match = re.match(rf"v?({_VERSION_NUMBER_REGEX}|\d{{1,9}}\b)", text.strip(), re.IGNORECASE)
    if not match:
        return None
    try:
        return Version(match[1].lower().replace("nightly", "dev"))
    except InvalidVersion:
        return None
