"""Advice that depends on the version and the age of a fix."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

from kb.entries import (
    Remedy,
    Resolution,
)
from kb.text.environment import compare_versions

# A fix of at least this age gets a warning, because packages are renamed and flags are removed over time.
STALE_FIX_YEARS = 2


@dataclass(frozen=True, slots=True)
class VersionAdvice:
    """The result of comparing the versions in a query with the versions that contain a fix."""

    resolution: Resolution
    notes: tuple[str, ...]
    # The query shows a version that should already contain the fix.
    is_regression: bool


def build_version_advice(
    resolution: Resolution, fixed_in: dict[str, str], environment: dict[str, str], entry_url: str
) -> VersionAdvice:
    """Compare the versions in `environment` with `fixed_in`, and return a note for each product.

    If an installed version predates the fix, the remedies of `resolution` are reordered to upgrade first.
    """
    notes = []
    has_older_version = False
    has_fixed_version = False
    for product, fix_version in fixed_in.items():
        prefix = f"Fixed in {product} {fix_version}" if product else f"Fixed in {fix_version}"
        installed_version = _find_installed_version(product, environment, entry_url)
        order = _compare_with_fix_version(installed_version, fix_version)
        if order is None:
            notes.append(f"{prefix}.")
        elif order < 0:
            has_older_version = True
            notes.insert(0, f"{prefix}; your log shows {installed_version}. Upgrade first.")
        else:
            has_fixed_version = True
            explanation = "a possible regression, or another problem"
            notes.insert(0, f"{prefix}, but your log shows {installed_version}: {explanation}.")
    if has_older_version:
        resolution = _prioritize_upgrade(resolution, fixed_in)
    return VersionAdvice(resolution, tuple(notes), is_regression=has_fixed_version and not has_older_version)


def _find_installed_version(product: str, environment: dict[str, str], entry_url: str) -> str | None:
    """Return the version of `product` in `environment`, or else a version without a product name, or None."""
    unnamed_version = environment.get("")
    if product:
        return environment.get(product.lower(), unnamed_version)
    # In a tracker, "fixed in 0.4.1" refers to the tracker's product, whose name is part of `entry_url`.
    for name, version in environment.items():
        if name and f"/{name}/" in entry_url.lower():
            return version
    return unnamed_version


def _compare_with_fix_version(installed_version: str | None, fix_version: str) -> int | None:
    """Return -1, 0 or 1 if `installed_version` is before, at or after `fix_version`, or None if unknown."""
    if not installed_version:
        return None
    order = compare_versions(installed_version, fix_version)
    # A less precise version is ambiguous: "2.13" may be before or after 2.13.2.
    if order == 0 and installed_version.count(".") < fix_version.count("."):
        return None
    return order


def _prioritize_upgrade(resolution: Resolution, fixed_in: dict[str, str]) -> Resolution:
    """Return `resolution` with the remedies that upgrade to a version in `fixed_in` moved to the front."""
    remedies = (Remedy(resolution.status, resolution.steps), *resolution.alternatives)
    primary, *alternatives = sorted(remedies, key=lambda remedy: not _is_upgrade(remedy, fixed_in.values()))
    return replace(resolution, status=primary.status, steps=primary.steps, alternatives=tuple(alternatives))


def _is_upgrade(remedy: Remedy, fix_versions: Iterable[str]) -> bool:
    """Return whether `remedy` has the status "fixed" or mentions one of `fix_versions`."""
    if remedy.status == "fixed":
        return True
    return any(version in step.text for version in fix_versions for step in remedy.steps)


def build_age_warnings(resolution: Resolution, entry_date: str | None, today: date) -> tuple[str, ...]:
    """Return one warning if `resolution` is at least STALE_FIX_YEARS older than `today`, otherwise none.

    The date of a resolution is that of its first step's citation, or else `entry_date`, in ISO 8601 format.
    """
    if not resolution.steps:
        return ()
    fix_date = resolution.steps[0].citation.date or entry_date
    if not fix_date or not fix_date[:4].isdigit():
        return ()
    age_years = today.year - int(fix_date[:4])
    is_before_anniversary = f"{today:%m-%d}" < fix_date[5:10]
    if is_before_anniversary:
        age_years -= 1
    if age_years < STALE_FIX_YEARS:
        return ()
    return (f"This fix is {age_years} years old ({fix_date[:7]}); check that it still applies.",)
