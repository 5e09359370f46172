"""Patterns for the text that issue trackers and forums render around posts, in a page copied as text."""

import re

# Excludes capitalized past participles, so that "Released on Jan 5, 2024" is not parsed as a byline.
_USERNAME_REGEX = r"@?(?![A-Z][a-z]{3,}ed\s)(?P<name>\w[\w.-]{0,39}(?:\[bot\])?)(?P<bot> bot)?"
_FULL_NAME_REGEX = r"(?P<name>\w[\w.'-]{0,39}(?: [A-Z][\w.'-]{0,39}){0,2})"
_MONTH_REGEX = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_RELATIVE_DATE_REGEX = (
    r"(?:(?:about |over )?(?:\d{1,3}|an?) (?:second|minute|hour|day|week|month|year)s? ago|yesterday"
    r"|last (?:week|month|year))"
)
_ABSOLUTE_DATE_REGEX = (
    rf"(?:(?:\w{{3}},? )?{_MONTH_REGEX} \d{{1,2}}(?:,? '?\d{{2,4}})?|\d{{1,2}}[ /]{_MONTH_REGEX}[ /]\d{{2,4}}"
    rf"|{_MONTH_REGEX} (?:\d{{4}}|'\d\d)|\d{{4}}-\d\d-\d\d)"
)
_DATE_REGEX = (
    rf"(?P<date>{_RELATIVE_DATE_REGEX}|{_ABSOLUTE_DATE_REGEX})(?:,? (?:at )?\d{{1,2}}:\d\d(?: ?[apAP][mM])?)?"
)
_EDITED_SUFFIX_REGEX = r"(?: ?[•·](?: edited[^\n]{0,60})?)?"

# A month without a day, such as "Jan 2024".
MONTH_AND_YEAR_PATTERN = re.compile(rf"{_MONTH_REGEX} \d{{4}}")

# A byline is the author and date above a post, on one or more lines. There is one pattern for each layout.
BYLINE_PATTERNS = tuple(
    re.compile(f"^{pattern}", re.MULTILINE)
    for pattern in (
        # GitHub's old layout and its mirrors: "name commented on Jan 5, 2024", on one line or three.
        rf"{_USERNAME_REGEX}\s(?:commented|replied|wrote|posted|opened(?: this issue)?)\s"
        rf"(?:on )?{_DATE_REGEX}{_EDITED_SUFFIX_REGEX}(?:$| )",
        # GitHub's new layout: "name on Jan 5, 2024", or with a relative date.
        rf"{_USERNAME_REGEX}\s(?:on |(?={_RELATIVE_DATE_REGEX})){_DATE_REGEX}{_EDITED_SUFFIX_REGEX}$",
        # A mirror that shows only the reporter's name: "name opened this issue · 3 comments".
        rf"{_USERNAME_REGEX} opened this issue(?: {_DATE_REGEX})? · \d+ comments?$",
        # Jira: "First Last added a comment - 05/Jan/24 3:12 PM".
        rf"{_FULL_NAME_REGEX} added a comment - {_DATE_REGEX}(?: - edited)?$",
        # Forums: "by name » Mon Jan 05, 2024 3:12 pm", "post by name on Jan 5, 2024".
        rf"(?:[Pp]ost(?:ed)? ?)?by {_USERNAME_REGEX} (?:»|on) {_DATE_REGEX}$",
        # Discourse: "name January 5, 2024, 3:12pm 2", or the name above a short date.
        rf"{_USERNAME_REGEX}(?: \([^)\n]{{1,40}}\))? (?={_MONTH_REGEX}){_DATE_REGEX} #?\d{{1,4}}$",
        rf"{_USERNAME_REGEX}\n(?={_MONTH_REGEX} (?:\d{{4}}|'\d\d)$){_DATE_REGEX}$",
    )
)
# Question-and-answer sites put the author and date below a post, and at the end of a comment.
POST_SIGNATURE_PATTERN = re.compile(
    rf"^(?P<verb>asked|answered) {_DATE_REGEX}\n(?:[^\n]{{1,60}}'s user "
    rf"avatar\n)?{_FULL_NAME_REGEX}$(?:\n[\d,.k]+[^\n]{{0,90}}badges?$|\n[\d,.k ]+$)*",
    re.MULTILINE,
)
COMMENT_SIGNATURE_PATTERN = re.compile(
    rf"– ?\n?{_FULL_NAME_REGEX}(?: ?♦)?\s{{1,3}}(?:Commented ?)?{_DATE_REGEX}$", re.MULTILINE
)

ISSUE_STATE_PATTERN = re.compile(
    r"^(?P<state>Open|Closed)(?: as [a-z ]{5,12})?(?: (?P<name>[\w-]+) (?:opened|closed) [^\n]{3,30})?$",
    re.MULTILINE,
)
NUMBERED_TITLE_PATTERN = re.compile(r"^(?P<title>\S[^\n]{3,300}?)\s#(?P<number>\d{1,7})$", re.MULTILINE)
REPOSITORY_NAME_PATTERN = re.compile(r"^([\w-]+)\s?/\s?([\w.-]+)(?:\sPublic)?$", re.MULTILINE)
MAINTAINER_BADGE_PATTERN = re.compile(r"(?:Member|Owner|Collaborator|Maintainer|Moderator|Staff)$")
ACCEPTED_BADGE_PATTERN = re.compile(
    r"(?:[✓✔✅] ?)?(?:Marked as answer|Accepted(?: answer)?|Answer selected by \S+)$|[✓✔✅] ?Solution$",
    re.IGNORECASE,
)
# Lines that the site renders around a post: badges, buttons, reactions and timeline events.
BOILERPLATE_LINE_PATTERN = re.compile(
    r"(?:Member|Owner|Collaborator|Contributor|Author|Maintainer|Moderator|Staff|Copy link|Quote reply"
    r"|Loading|Activity|Comments|Re: .{1,200}"
    r"|(?:More|Issue body) actions|All reactions|Sorry, something went wrong\."
    r"|edited(?: by \S+| [A-Z]\w\w \d.{0,20})?|Edits|Share|Follow"
    r"|Improve this (?:answer|question)|Add a comment|Reply|Quote|Top"
    r"|\d+ (?:Likes?|Answers?|reactions?|comments?)|Sorted by:"
    r"|Reset to default|Highest score \(default\)|(?:Asked|Modified|Viewed) .{3,40}(?:ago|times|today)"
    r"|Ask Question|.{1,60}'s user avatar"
    r"|[👍👎😄🎉😕❤️🚀👀\d ]*[👍👎😄🎉😕❤🚀👀][️\d ]*|React with .{1,12}|.{1,200} reacted with .{3,20} emoji"
    r"|The text was updated successfully, but these errors were encountered:"
    r"|(?:@?\S+ ){0,2}(?:added|removed) .{1,80} labels? .{3,25}"
    r"|(?:@?\S+ ){0,2}(?:self-assigned|mentioned|closed|reopened) this "
    rf"(?:issue |as [a-z ]{{5,12}} )?(?:on )?(?:{_RELATIVE_DATE_REGEX}|{_ABSOLUTE_DATE_REGEX}))$"
)
TIMELINE_EVENT_PATTERN = re.compile(
    r"^(?:@(?P<avatar>[\w-]{1,39})\s(?=(?P=avatar)\s))?(?P<name>[\w-]{1,39})\s"
    r"(?:(?:closed|reopened|mentioned|referenced|self-assigned|locked) this|changed the title"
    r"|(?:added|removed|assigned|linked)\s)",
    re.MULTILINE,
)
# Questions, thanks and like counts, which distinguish a thread from a log or a changelog.
CONVERSATION_CUE_PATTERN = re.compile(r"\?$|\b[Tt]hank(?:s| you)\b|^\d+ Likes?$", re.MULTILINE)
PAGE_HEADER_PATTERN = re.compile(
    r"(?:search|Skip to (?:main )?content|Navigation Menu|Sign (?:in|up)|Log in|Home|Stack Overflow"
    r"|New issue)$",
    re.IGNORECASE,
)
PAGE_FOOTER_PATTERN = re.compile(
    r"^(?:Sign up for free\s{0,2}to join this conversation|Your Answer$|Not the answer you're looking for"
    r"|Related [Tt]opics$"
    r"|Metadata\n+(?:Metadata\n+)?Assignees$|Assignees\n+No one assigned|© \d{4} "
    r"|Powered by (?:Discourse|phpBB))",
    re.MULTILINE,
)
# Headings of issue templates. One GitHub mirror renders the report after the comments, with no byline.
REPORT_HEADING_PATTERN = re.compile(
    r"^(?:System [Ii]nfo(?:rmation)?|Describe the (?:bug|issue|problem)"
    r"|(?:Bug |Issue |Problem )?[Dd]escription|Summary|Environment"
    r"|(?:Steps )?[Tt]o [Rr]eproduce|What happened\??|Bug [Rr]eport|Prerequisites|Checklist"
    r"|(?:Expected|Current) [Bb]ehaviou?r):?$",
    re.MULTILINE,
)
# That mirror also drops the line break after a code block: "--model /data/outThen run it".
MISSING_LINE_BREAK_PATTERN = re.compile(
    r"(?<=[a-z0-9/).\"'])(?<!\b[a-z])(?=(?:Then|Let|After|For|If|This|That|The|It|I|You|We|Now|And|But"
    r"|Thanks|Please|Also|Attempt)"
    r"(?:,? [a-z]+ [a-z,]+|:?$))",
    re.MULTILINE,
)
