"""Render an evaluation as a self-contained HTML file, without scripts or external resources."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from eval.replay.ratings import is_first_match_correct
from eval.report import curves
from eval.report.evaluation import CASEBOOK_SYSTEM, Evaluation, exclude_rated_outcomes
from eval.report.terminal import CHANGE_HEADINGS, format_change_cells
from eval.scoring.runs import MAX_RANK, Outcome
from eval.scoring.tables import format_estimate
from indexer.models.scope import UNRESTRICTED_SCOPE
from indexer.store.entries import EntryStore
from service.models.answer import MatchedLine
from service.rendering.control_characters import strip_control_characters

# The position, from 0 to 1, and the label of each tick on an axis.
Ticks = tuple[tuple[float, str], ...]

_PROPORTION_TICKS: Ticks = tuple((value, f"{value:g}") for value in (0.0, 0.25, 0.5, 0.75, 1.0))
_RANK_TICKS: Ticks = tuple((rank / MAX_RANK, str(rank)) for rank in range(1, MAX_RANK + 1))


@dataclass(frozen=True, slots=True)
class Chart:
    """A line chart with one curve for each query kind."""

    title: str
    x_label: str
    y_label: str
    x_ticks: Ticks
    compute_curve: Callable[[Sequence[Outcome]], curves.Curve]
    # Whether to draw the line y = x, which marks a perfect result.
    has_diagonal: bool = False


_CHARTS = (
    Chart(
        title="Hit@k",
        x_label="matches read",
        y_label="right one among them",
        x_ticks=_RANK_TICKS,
        compute_curve=lambda outcomes: curves.compute_hit_rate_curve(exclude_rated_outcomes(outcomes)),
    ),
    Chart(
        title="Precision and recall of confidence",
        x_label="recall",
        y_label="precision",
        x_ticks=_PROPORTION_TICKS,
        compute_curve=curves.compute_precision_recall_curve,
    ),
    Chart(
        title="Calibration",
        x_label="confidence",
        y_label="first match is right",
        x_ticks=_PROPORTION_TICKS,
        compute_curve=curves.compute_calibration_curve,
        has_diagonal=True,
    ),
)


def render_page(evaluation: Evaluation, entry_store: EntryStore) -> str:
    """Return the HTML report of `evaluation`, with link titles from `entry_store`."""

    @cache
    def get_title(url: str) -> str:
        """Return the title of the entry at `url`, or `url` itself if there is no such entry."""
        return next((stored.entry.title for stored in entry_store.find_by_url(url, UNRESTRICTED_SCOPE)), url)

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = environment.get_template("page.html").render(
        evaluation=evaluation,
        outcomes_by_kind=_group_outcomes_by_kind(evaluation),
        charts=_CHARTS,
        y_ticks=_PROPORTION_TICKS,
        misses_by_heading=_group_misses(evaluation.outcomes),
        change_headings=CHANGE_HEADINGS,
        format_change_cells=format_change_cells,
        format_estimate=format_estimate,
        get_matched_lines=_get_matched_lines,
        get_title=get_title,
    )
    return strip_control_characters(html)


def _group_outcomes_by_kind(evaluation: Evaluation) -> dict[str, list[Outcome]]:
    """Return the outcomes of `evaluation` for each scored query kind, excluding the pooled group."""
    outcomes_by_kind = {}
    for kind in evaluation.scores[CASEBOOK_SYSTEM]:
        outcomes = [outcome for outcome in evaluation.outcomes if outcome.query.kind == kind]
        if outcomes:
            outcomes_by_kind[kind] = outcomes
    return outcomes_by_kind


def _group_misses(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    """Return the `outcomes` with an incorrect first match, by section heading, most confident first."""
    misses = [outcome for outcome in outcomes if is_first_match_correct(outcome) is False]
    misses.sort(key=lambda miss: -miss.confidence)
    false_positives = [miss for miss in misses if miss.verdict == "known"]
    ranking_misses = [miss for miss in misses if miss.verdict != "known" and miss.query.relevant]
    return {
        "Said to be known, with a first match that is not marked right": false_positives,
        "A right match is listed, but not first": [miss for miss in ranking_misses if miss.rank],
        f"No right match among the first {MAX_RANK}": [miss for miss in ranking_misses if not miss.rank],
    }


def _get_matched_lines(outcome: Outcome) -> Sequence[MatchedLine]:
    """Return the pairs of query line and entry line that explain the first match of `outcome`, if any."""
    return outcome.first_match.why if outcome.first_match else ()
