"""Classify one log message from its text alone: as a cause, a wrapper, a detail, a warning or plain."""

import re

from kb.paste.keywords import FAILURE_CUE, HINT_CUE, REASON_CUE, WARNING_CUE
from kb.paste.messages import LogMessage

# A message with at least this score can form a separate failure.
FAILURE_SCORE_THRESHOLD = 0.6
# A message with a lower score is a detail instead of a cause.
_CAUSE_SCORE_THRESHOLD = 0.4

# Scores of errors that have a label.
_LABELLED_REASON_SCORE = 0.9
LABELLED_ERROR_SCORE = 0.85
# The error names the failed operation but no reason. It becomes a wrapper if another error has a reason.
VAGUE_ERROR_SCORE = 0.55
# Scores of messages that have no label.
_FAILURE_WITH_REASON_SCORE = 0.7
_FAILURE_WORD_SCORE = 0.5
_UNCUED_DIAGNOSTIC_SCORE = 0.5
_HINT_SCORE = 0.3
# Applied to a message without a label whose log level is INFO or lower.
_LOW_LOG_LEVEL_FACTOR = 0.5
# Scores of wrappers. A demoted error is one that became a wrapper because another message has its cause.
_MAX_WRAPPER_SCORE = 0.3
_MAX_UNLABELLED_WRAPPER_SCORE = _MAX_WRAPPER_SCORE - 0.05
DEMOTED_ERROR_SCORE = _MAX_WRAPPER_SCORE + 0.15
# Scores of warnings.
_WARNING_SCORE = 0.15
_WARNING_WITH_ERROR_CUE_SCORE = 0.2

# A label that starts before this offset overrides the success rules.
_LEADING_LABEL_OFFSET_THRESHOLD = 3
# If wrapper wording starts after this offset, the preceding text can contain the cause.
_LATE_WRAPPER_OFFSET_THRESHOLD = 40
_MAX_GENERIC_MESSAGE_CHARS = 79

# Each rule is a pattern and an example line that it must match.
ERROR_LABEL_RULES = (
    (r"\b(?:ERROR|FATAL|CRITICAL|SEVERE|PANIC|FAIL(?:ED|URE)?\b|ERR!|EMERG)(?![\w-])", "ERROR no route"),
    (
        r"(?:^|[\s\[(:>])(?i:error|fatal|panic|failure|fail|exception|fehler|erreur)(?: ?\[[\w-]+\]"
        r"| [A-Z]*\d+| \(\w+\))?(?::(?!:)|[\]!])",
        "a.c:3: error: no type",
    ),
    (r"(?<=\w)(?:Error|Exception|Failed|Failure|Fault)(?: \[\w+\]| \(\w+\))?(?::(?!:)|\) )", "KeyError: 'a'"),
    (
        r"^(?:[\w$]+\.)*+[A-Z]\w+(?:Error|Exception)$|^Exception in thread|^Uncaught |^Unhandled ",
        "MemoryError",
    ),
    (
        r"^(?:[EF][/ :] ?\S|E {2,}\S|[EF]\d{4} |error(?:\s\s|\t| [A-Z\"]| in )|not ok \d|[✖✗✘×●] )",
        "E/Camera( 12): lost",
    ),
    (r"^! [\[A-Z]", "! [rejected] main -> main (fetch first)"),
    (r"^\[?[A-Z]{2,8}[-_]?[A-Z]{0,5}\d{3,5}[A-Z]?[\]:] ", "ORA-00942: table or view does not exist"),
    (
        r"panicked at|[Aa]ssertion .{0,200}failed|Segmentation fault|signal:? SIG|^Killed\b"
        r"|^terminate called",
        "Killed",
    ),
)
# Messages that report a failure whose reason is on another line.
WRAPPER_RULES = (
    (
        r"(?:exit(?:ed)?|return),?[ _-]?(?:with )?(?:code|status|value)|exited with|non-?zero|(?:failed"
        r"|returned):? with (?:\w+ )?(?:-?\d|result)",
        "failed with exit code 1",
    ),
    (
        r"\b(?:see|check|look at|refer to) (?:\S+ ){0,4}(?:above|below|logs?|output|details|report)\b"
        r"|for (?:more |further )?(?:details|info)",
        "see the log above",
    ),
    (
        r"(?:following|previous|above|earlier|prior) (?:\w+ )?(?:error|exception|operation|failure)"
        r"|errors? (?:above|below)",
        "The following operation failed",
    ),
    (
        r"\*\*\* .{0,300}error \d|recipe for target|^(?:error: )?(?:could not compile|aborting due"
        r"|failed to build)",
        "make: *** [all] Error 2",
    ),
    (
        r"\b(?:build|compilation|command|job|task|step|process|script|tests?|execution"
        r"|install\w*) (?:\S+ )?(?:has |have )?(?:failed|failure|terminated|aborted)\W*(?:$|in \d"
        r"|for task|with an exception)",
        "BUILD FAILED in 3s",
    ),
    (
        r"(?<![\w:.=#-])[1-9]\d* (?:\w+ )?(?:errors?|failed|failures?|failing|problems?)\b"
        r"|\b(?:failures|errors|failed)[:=] ?[1-9]",
        "2 failed, 9 passed",
    ),
    (
        r"\b(?:re-?run|run with|please report|bug report|file an issue|this is a bug|complete log"
        r"|not a problem with|this error originates|lifecycle|failed at the \S+ )|\[help \d",
        "Re-run with --debug",
    ),
    (r"(?:output|stderr|stdout|logs?):$|caught \w+(?:error|exception) (?:in|on) ", "standard error output:"),
    (
        r"\.\.\. ?(?:error|fail|failed)$|did not (?:finish|complete|succeed)$|total time|tests unsuccessful",
        "checking tests ... ERROR",
    ),
    (
        r"unexpectedly panicked|did not run successfully|error (?:most likely )?occurred (?:in|while"
        r"|during)|waiting for unfinished",
        "did not run successfully",
    ),
    (r"error: (?:errimagepull|imagepullbackoff|crashloopbackoff)$", "Error: ImagePullBackOff"),
    (
        r"exited-with-error|could not build wheels|failed to push some refs|could not read from remote repo",
        "failed to push some refs",
    ),
)
SOURCE_CODE_RULES = (
    (
        r"^(?:raise|throw|except|catch|return|def|fn|func|class|import|from|let|const|var|if|elif|pub"
        r"|use|try|assert)\b[ (:]",
        "raise ValueError('no')",
    ),
    (r"^(?:[-=]*> ?|❱ )?\d+ +(?:\||│| {2})|^(?:#(?!#\[)|//|/\*|\||>>> |\$ |\+ )", "12 | fail()"),
    (
        r"^[\w.\[\], ]{1,60} [+:]?= |^[\w.!:]+\(.*[(),;]$|.*(?:\) ?(?:\{|=>)$| (?:#|//) )",
        "error = load(path)",
    ),
    (r"^(?:\([\w.-]+\) )?[\w.-]+@[\w.-]+[: ]\S*[$#%] ", "dev@box:~$ grep error log"),
)
# Messages that report success or progress, although they may contain a cue.
SUCCESS_RULES = (
    (
        r"(?<![\w:.=])0 (?:\w+ )?(?:errors?|failed|failures?)\b|\b(?:failures|errors?|failed)[:=] ?(?:0"
        r"|none|null|nil|false)\b(?!\.)",
        "0 failed",
    ),
    (
        r"^(?:ok\b|pass(?:ed)?\b|--- pass|=== run|[✓✔√])|(?<=[ .])(?:ok|passed"
        r"|skipped)(?: +\[ *\d+%\])?$|skipped: |^test case .* (?:passed|started)",
        "test fail_fast ... ok",
    ),
    (r"(?:exit(?:ed)? (?:with )?(?:code|status)|exited with|returned):? 0\b", "exited with code 0"),
    (
        r"^(?:\[info\] )?(?:checking|compiling|downloading|downloaded|installing|fetching|unpacking"
        r"|collecting|selecting|setting up|preparing to|get:\d|using)\b(?!.*(?:failed|error:))",
        "Compiling quick-error v1.2",
    ),
)


def _compile_rules(rules: tuple[tuple[str, str], ...], lookaround: str = "") -> re.Pattern[str]:
    """Return a pattern that matches any of `rules` at a position that satisfies `lookaround`."""
    return re.compile(lookaround + "(?:" + "|".join(pattern for pattern, _ in rules) + ")")


# The lookarounds avoid trying every rule in the middle of every word.
_ERROR_LABEL_PATTERN = _compile_rules(ERROR_LABEL_RULES, r"(?:(?<![a-z])|(?![a-z]))")
_WRAPPER_PATTERN = _compile_rules(WRAPPER_RULES, "(?<![a-z])")
_SUCCESS_PATTERN = _compile_rules(SUCCESS_RULES, "(?<![a-z])")
_SOURCE_CODE_PATTERN = _compile_rules(SOURCE_CODE_RULES)
# A sentence such as "Here is the error:" introduces an error, and is not a label.
_ERROR_INTRODUCTION_PATTERN = re.compile(r"[A-Za-z][\w ,.'’]* [a-z]+ (?:error|exception|failure):$")
_WARNING_LABEL_PATTERN = re.compile(
    r"WARN(?:ING)?\b|[Ww]arning(?:\[[\w-]+\]| [A-Z]+\d+)?[:\]]|\[warn\]|^W[/ :\d]|^warning |DEPRECAT"
    r"|^npm warn "
)
_LOW_LOG_LEVEL_PATTERN = re.compile(
    r"\W{0,2}(?:INFO|DEBUG|TRACE|NOTICE|info\b|debug\b|note:|help:|hint:|[IDV][/ ](?![a-z]+ ))"
)
# A compiler or linter diagnostic, such as `README.md:21: line too long`, needs no cue.
_DIAGNOSTIC_PATTERN = re.compile(
    r"[\w./\\+-]{1,200}\.[a-zA-Z]{1,6}(?::\d+){1,2}: ?(?!in |note|warning)[A-Za-z'`\"]\S* \S+ \S"
)
_MISSING_ITEM_PATTERN = re.compile(
    r"(?:^|[\]:] )No \w+ (?:\w+ )?(?:specified|found|available|given|provided|detected)"
)
_CONVERSATIONAL_WORDS = frozenset(
    re.findall(r"\S+", "I I'm I’m I've I’ve I'd i my My me We we're We're our Our anyone thanks Thanks")
)
_CONVERSATIONAL_START_PATTERN = re.compile(
    r"(?:[Hh]ow|[Ww]hy|[Ww]hat|[Hh]i|[Hh]ello|[Ii]s there|[Gg]etting|When|After|If|Here|The error|It"
    r"|This)[ ,'’]"
)
# A cue inside a path, an option or a longer identifier does not report a failure.
_FAILURE_WORD_PATTERN = re.compile(
    r"(?:^|[\s(\[:'\"])(?:fail|fatal|panic|abort|crash|terminat|exit|non.zero|unsucc)[a-z]*(?![\w/=(-]|\.\w)"
    # Inside a sentence, the nouns "error" and "exception" usually do not report a failure.
    r"|(?:^\W*|[:\]] |an |internal |\w)(?:error|exception)(?:\s|$)"
    r"|\b(?:err|error|exception)(?:[:(,]|\.?$| (?:occur|wh|in |at |on |during|was|\d))"
)
_STACK_TRACE_HEADER_PATTERN = re.compile(
    r"traceback \(most|traceback of|^(?:stack )?(?:back)?trace(?:back)?:|^stack trace"
    r"|^during handling of|^the above exception"
)
_VAGUE_ERROR_PATTERN = re.compile(
    r"(?:failed to|error (?:when|while|in|during)|exception in|failed\b)(?![^:]*: [^/\s]+ [^\s\d]+ \S)"
)
_WORD_PATTERN = re.compile(r"(?<![\w/.-])[a-z]{2,}+(?![\w/]|\.\w)|[^\x00-\x7f]{2}|['\"`]\w")
_GENERIC_WORDS = frozenset(
    re.findall(
        r"\w+",
        """an the has have was were with in of to at on for and is error errors err exception fatal
        failed failure failures fail occurred occured unexpected unknown internal something went wrong
        build test tests command code status errno abort aborted aborting critical caused by thread main
        root cause first last observed what npm runtimeerror""",
    )
)
# An error code, an identifier or a named exception with a message. These make a generic message specific.
_SPECIFIC_TOKEN_PATTERN = re.compile(r"\d{3}|_|\w(?<!runtime)(?:error|exception): \S+[./]\w")
_SIGNAL_EXIT_CODE_PATTERN = re.compile(r"(?:code|status|with|returned):? (?:-9|-11|-6|13[479])\b")


def classify_message(message: LogMessage, cues: int) -> None:
    """Set the role and the score of `message` from its text and its `cues` flags."""
    text = message.text
    if not cues:
        if ":" in text and _DIAGNOSTIC_PATTERN.match(text):
            message.role = "cause"
            message.score = _UNCUED_DIAGNOSTIC_SCORE
        elif ("No " in text and _MISSING_ITEM_PATTERN.search(text)) or _ERROR_LABEL_PATTERN.match(text):
            message.role = "cause"
            message.score = FAILURE_SCORE_THRESHOLD
        return
    lowercase_text = text.lower()
    if _STACK_TRACE_HEADER_PATTERN.search(lowercase_text):
        message.is_in_stack_trace = True
        return
    if _SOURCE_CODE_PATTERN.match(text):
        return
    label = _ERROR_LABEL_PATTERN.search(text) if cues & FAILURE_CUE else _ERROR_LABEL_PATTERN.match(text)
    warning_label = _WARNING_LABEL_PATTERN.search(text) if cues & WARNING_CUE or text[0] == "W" else None
    if warning_label and not (label and label.start() < warning_label.start()):
        message.role = "warning"
        message.score = _WARNING_WITH_ERROR_CUE_SCORE if cues & ~WARNING_CUE else _WARNING_SCORE
        message.has_label = True
        return
    if label and label.end() == len(text) and _ERROR_INTRODUCTION_PATTERN.match(text):
        return
    message.has_label = label is not None
    if not label and (is_conversational(message) or cues == WARNING_CUE):
        return
    has_leading_label = label and label.start() < _LEADING_LABEL_OFFSET_THRESHOLD
    if (
        not has_leading_label
        and _SUCCESS_PATTERN.search(lowercase_text)
        and not _has_failure_count(lowercase_text)
    ):
        message.has_label = False
        return
    if not label:
        message.has_failure_word = bool(cues & FAILURE_CUE and _FAILURE_WORD_PATTERN.search(lowercase_text))
    score = _compute_score(message, cues, lowercase_text)
    if not score:
        return
    if _is_wrapper(lowercase_text, cues):
        message.role = "wrapper"
        message.score = min(score, _MAX_WRAPPER_SCORE if label else _MAX_UNLABELLED_WRAPPER_SCORE)
    else:
        message.role = "cause" if score >= _CAUSE_SCORE_THRESHOLD else "detail"
        message.score = score


def is_conversational(message: LogMessage) -> bool:
    """Return whether `message` appears to be written by a person instead of a program."""
    text = message.text
    return not message.is_logged and (
        not _CONVERSATIONAL_WORDS.isdisjoint(text.split())
        or _CONVERSATIONAL_START_PATTERN.match(text) is not None
        or text.endswith("?")
    )


def _has_failure_count(lowercase_text: str) -> bool:
    """Return whether `lowercase_text` reports a non-zero number of failures or errors."""
    return (
        re.search(r"[1-9]\d* (?:fail|error)|(?:failures|errors|failed)[:=] ?[1-9]", lowercase_text)
        is not None
    )


def _compute_score(message: LogMessage, cues: int, lowercase_text: str) -> float:
    """Return the error score of `message` from its label, its `cues` and its `lowercase_text`."""
    if message.has_label:
        if cues & REASON_CUE:
            return _LABELLED_REASON_SCORE
        if _VAGUE_ERROR_PATTERN.search(lowercase_text) and not cues & HINT_CUE:
            return VAGUE_ERROR_SCORE
        return LABELLED_ERROR_SCORE
    if cues & REASON_CUE:
        score = _FAILURE_WITH_REASON_SCORE if message.has_failure_word else FAILURE_SCORE_THRESHOLD
    elif message.has_failure_word:
        score = _FAILURE_WORD_SCORE
    elif _DIAGNOSTIC_PATTERN.match(message.text):
        score = FAILURE_SCORE_THRESHOLD
    else:
        score = _HINT_SCORE if cues & HINT_CUE else 0.0
    if _LOW_LOG_LEVEL_PATTERN.match(message.text) and not _SIGNAL_EXIT_CODE_PATTERN.search(lowercase_text):
        return score * _LOW_LOG_LEVEL_FACTOR
    return score


def _is_wrapper(lowercase_text: str, cues: int) -> bool:
    """Return whether `lowercase_text`, which has `cues`, reports a failure without its reason."""
    if match := _WRAPPER_PATTERN.search(lowercase_text):
        # A message is not a wrapper if it includes its cause, and termination by a signal is a cause.
        has_trailing_clause = re.search(r": \S+ \S+ \S", lowercase_text[match.end() :]) is not None
        has_cause = cues & REASON_CUE and (
            has_trailing_clause or match.start() > _LATE_WRAPPER_OFFSET_THRESHOLD
        )
        return not has_cause and not _SIGNAL_EXIT_CODE_PATTERN.search(lowercase_text)
    return (
        len(lowercase_text) <= _MAX_GENERIC_MESSAGE_CHARS
        and _GENERIC_WORDS.issuperset(_WORD_PATTERN.findall(lowercase_text))
        and not _SPECIFIC_TOKEN_PATTERN.search(lowercase_text)
    )
