"""Parse and lint curated cases, which are Markdown files with front matter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath

from kb.case_format.front_matter import FrontMatter, parse_front_matter
from kb.case_format.steps import parse_quotes, split_citation
from kb.entries import Citation, Entry, Problem, Quote, Remedy, Resolution, Status, Step
from kb.errors import CasebookError
from kb.paste.symptoms import extract_curated_symptom
from kb.text.markdown import HeadingRole, Section, classify_heading, extract_code_blocks, parse_sections

# These headings have no role, but do not count towards classifying a file as a manual page.
_SUPPLEMENTARY_HEADING_PATTERN = re.compile(
    r"notes?|references?|links|see also|related|environment|applies to|summary", re.I
)
# Shorter inline code is usually a command or a name, and as a symptom it would match too many queries.
_MIN_INLINE_SYMPTOM_CHARS = 16
# A file with one Problem and one Solution heading among many other headings is a design document.
_MAX_OTHER_HEADINGS_PER_ROLE_HEADING = 2


@dataclass(frozen=True, slots=True)
class _CaseSection:
    """A section whose heading has a role. `text` includes its subsections that have no role."""

    role: HeadingRole
    heading: str
    line_number: int
    text: str


@dataclass(frozen=True, slots=True)
class _CaseFile:
    """A case split into front matter, title and sections."""

    front_matter: FrontMatter
    body: str
    title: str
    sections: list[_CaseSection]

    def get_sections(self, *roles: HeadingRole) -> list[_CaseSection]:
        """Return the sections that have one of `roles`, in the order of `roles`."""
        return [section for role in roles for section in self.sections if section.role == role]


def parse_case(text: str, location: str, url: str) -> Entry | None:
    """Parse the Markdown `text` as a case, or return None if it is a manual page.

    `location` becomes the entry's key and prefixes error messages. `url` is used if the front matter has
    no URL. Raise CasebookError if a front matter value is malformed.
    """
    case_file = _parse_case_file(text, location)
    return _build_entry(case_file, url) if case_file else None


def find_case_violations(text: str, location: str) -> list[str]:
    """Return a message for each format violation in `text`, with `location`, the line and the remedy."""
    case_file = _parse_case_file(text, location)
    if not case_file:
        return [f"{location}:1: read as a doc; a case has one problem, under Symptom and Resolution headings"]
    violations: list[str] = []
    try:
        violations.extend(case_file.front_matter.find_violations())
        problem = _build_entry(case_file, location).problems[0]
        violations.extend(_find_content_violations(case_file, problem))
    except CasebookError as error:
        violations.append(str(error))
    return violations


def _find_content_violations(case_file: _CaseFile, problem: Problem) -> Iterator[str]:
    """Yield a message for each missing part of `case_file`, and each status that contradicts `problem`."""
    front_matter = case_file.front_matter
    location = front_matter.location
    if not case_file.title:
        yield f"{location}:1: no title; add `title:` to the front matter"
    if not problem.symptoms:
        yield f"{location}:1: no symptom; put the error message in a fenced block under `## Symptom`"
    for section in case_file.sections:
        if not parse_quotes(section.text, Citation("")):
            section_location = f"{location}:{section.line_number}"
            yield f'{section_location}: section "{section.heading}" is empty; fill it or remove it'
    status = front_matter.parse_status()
    status_location = front_matter.get_field_location("status")
    if status == "unresolved" and problem.resolution.alternatives:
        yield f'{status_location}: status is "unresolved" but there are steps; make it "proposed"'
    if status not in (None, problem.resolution.status):
        yield f'{status_location}: status is "{status}" but there are no steps; add `## Resolution`'
    if status == "unresolved" and problem.fixed_in:
        fixed_in_location = front_matter.get_field_location("fixed_in")
        yield f'{fixed_in_location}: fixed_in names a release but status is "unresolved"; make it "fixed"'


def _parse_case_file(text: str, location: str) -> _CaseFile | None:
    """Split `text` into the parts of a case, or return None if it is a manual page."""
    front_matter, body, body_line_number = parse_front_matter(text, location)
    markdown_sections = [section for section in parse_sections(body) if section.level]
    title = str(front_matter.values.get("title", "")).strip()
    if markdown_sections and _starts_with_title(markdown_sections, has_title_field=bool(title)):
        title = title or markdown_sections[0].heading
        markdown_sections = markdown_sections[1:]
    case_sections = _build_case_sections(markdown_sections, body.split("\n"), body_line_number)
    if case_sections and (front_matter.has_case_fields() or _describes_single_problem(markdown_sections)):
        return _CaseFile(front_matter, body.strip("\n"), title, case_sections)
    return None


def _starts_with_title(markdown_sections: list[Section], has_title_field: bool) -> bool:
    """Return whether the first heading of `markdown_sections` is the document's title."""
    first, *remaining = markdown_sections
    if classify_heading(first.heading):
        return False
    if all(section.level > first.level for section in remaining):
        return True
    # Some authors use the same heading level for the title and the sections.
    second = remaining[0]
    return not has_title_field and bool(classify_heading(second.heading)) and second.level == first.level


def _describes_single_problem(markdown_sections: list[Section]) -> bool:
    """Return whether the headings of `markdown_sections` are those of a case rather than a manual page."""
    main_roles: list[HeadingRole] = []
    ancestors: list[tuple[int, HeadingRole | None]] = []
    role_heading_count = 0
    other_heading_count = 0
    for section in markdown_sections:
        ancestors = [(level, role) for level, role in ancestors if level < section.level]
        ancestor_roles = {role for _, role in ancestors}
        role = classify_heading(section.heading)
        is_supplementary = _SUPPLEMENTARY_HEADING_PATTERN.fullmatch(section.heading.strip("*_: "))
        if "resolution" in ancestor_roles or is_supplementary:
            continue
        if role == "resolution" and None in ancestor_roles:
            # A manual gives each problem a heading, and nests the solution under it.
            return False
        if role is None:
            other_heading_count += 1
        else:
            role_heading_count += 1
            if role in ("symptom", "resolution"):
                main_roles.append(role)
        ancestors.append((section.level, role))
    # A page that lists several problems has several symptom-resolution pairs.
    pair_count = list(pairwise(main_roles)).count(("symptom", "resolution"))
    if pair_count == 0:
        # A guide may have one section called Errors among its other sections.
        return bool(main_roles) and other_heading_count == 0
    max_other_headings = _MAX_OTHER_HEADINGS_PER_ROLE_HEADING * role_heading_count
    return pair_count == 1 and other_heading_count <= max_other_headings


def _build_case_sections(
    markdown_sections: list[Section], body_lines: list[str], body_line_number: int
) -> list[_CaseSection]:
    """Return the `markdown_sections` that have a role, each merged with its subsections that have none.

    `body_line_number` is the line of the file on which `body_lines` start.
    """
    boundaries: list[Section] = []
    in_role_section = False
    for section in markdown_sections:
        role = classify_heading(section.heading)
        is_subsection = in_role_section and section.level > boundaries[-1].level
        if role or not is_subsection:
            boundaries.append(section)
            in_role_section = role is not None
    end_indexes = [section.line - 1 for section in boundaries[1:]] + [len(body_lines)]
    case_sections = []
    for section, end_index in zip(boundaries, end_indexes, strict=False):
        if role := classify_heading(section.heading):
            is_underlined = not body_lines[section.line - 1].lstrip().startswith("#")
            start_index = section.line + 1 if is_underlined else section.line
            text = "\n".join(body_lines[start_index:end_index])
            line_number = section.line + body_line_number - 1
            case_sections.append(_CaseSection(role, section.heading, line_number, text))
    return case_sections


def _build_entry(case_file: _CaseFile, fallback_url: str) -> Entry:
    """Convert `case_file` to an entry, using `fallback_url` if its front matter has no URL."""
    front_matter = case_file.front_matter
    url = front_matter.get_string("url") or fallback_url
    date = front_matter.parse_date()
    citation = Citation(url, date=date)
    problem = Problem(
        symptoms=_extract_symptoms(case_file.get_sections("symptom")),
        cause=_extract_cause(case_file.get_sections("cause"), citation),
        resolution=_extract_resolution(case_file, citation),
        fixed_in=front_matter.parse_fixed_in(),
    )
    return Entry(
        key=front_matter.location,
        kind="case",
        title=case_file.title or PurePath(front_matter.location).stem,
        url=url,
        text=case_file.body,
        date=date,
        tags=front_matter.get_list("tags"),
        problems=(problem,),
        links=tuple(dict.fromkeys(link.partition("#")[0] for link in front_matter.get_list("also_cites"))),
        seen_on=front_matter.get_mapping("seen_on"),
        superseded_by=front_matter.resolve_successor_url(fallback_url),
    )


def _extract_symptoms(symptom_sections: list[_CaseSection]) -> tuple[str, ...]:
    """Return the code blocks in `symptom_sections`, otherwise the long inline code, otherwise the prose."""
    paragraphs = [
        quote.text for section in symptom_sections for quote in parse_quotes(section.text, Citation(""))
    ]
    symptoms = [
        extract_curated_symptom(code)
        for section in symptom_sections
        for code in extract_code_blocks(section.text)
        if code.strip()
    ]
    if not symptoms:
        inline_code = [code for paragraph in paragraphs for code in paragraph.split("`")[1::2]]
        symptoms = [code for code in inline_code if len(code) >= _MIN_INLINE_SYMPTOM_CHARS]
    if symptoms:
        return tuple(dict.fromkeys(symptoms))
    prose = "\n".join(paragraph for paragraph in paragraphs if not extract_code_blocks(paragraph))
    return (prose,) if prose else ()


def _extract_cause(cause_sections: list[_CaseSection], default_citation: Citation) -> Quote | None:
    """Return the first non-empty section of `cause_sections`, with the citation of its last paragraph."""
    for section in cause_sections:
        if quotes := parse_quotes(section.text, default_citation):
            if len(quotes) == 1:
                return quotes[0]
            text, _ = split_citation(section.text.strip())
            return Quote(text, quotes[-1].citation)
    return None


def _extract_resolution(case_file: _CaseFile, default_citation: Citation) -> Resolution:
    """Build the resolution of `case_file`. A step with no citation link gets `default_citation`."""
    remedies = []
    for section in case_file.get_sections("resolution", "alternative"):
        if quotes := parse_quotes(section.text, default_citation):
            steps = tuple(Step(quote.text, quote.citation) for quote in quotes)
            remedies.append(Remedy(_parse_heading_status(section.heading), steps))
    failed_attempts = tuple(
        quote
        for section in case_file.get_sections("did_not_work")
        for quote in parse_quotes(section.text, default_citation)
    )
    status = case_file.front_matter.parse_status()
    if status == "unresolved" or not remedies:
        return Resolution("unresolved", (), tuple(remedies), failed_attempts)
    main_remedy, *alternatives = remedies
    return Resolution(status or main_remedy.status, main_remedy.steps, tuple(alternatives), failed_attempts)


def _parse_heading_status(heading: str) -> Status:
    """Return the status in a `heading` such as `Alternative (confirmed)`. The default is "proposed"."""
    if "(confirmed)" in heading.lower():
        return "confirmed"
    return "fixed" if "(fixed)" in heading.lower() else "proposed"
