"""Phrases that give advice, explain a behaviour or state a cause."""

from kb.threads.phrases.phrase import Phrase, skip_tokens

_CLAUSE_START = (
    r"(?:^|[,:;] |^(?:\d|NAME) )(?:(?:please|just|then|and|so|or|also|first|now|simply|maybe|instead"
    r"|yes) ){0,2}"
)
_IMPERATIVE_VERBS = (
    "use run set add remove delete install reinstall uninstall upgrade update downgrade pin change replace "
    "pass "
    "switch enable disable restart reboot clear clean rename move export put edit configure specify rebuild "
    "recompile activate download increase reduce lower raise revert apply create copy omit drop wrap call "
    "turn "
    "unset avoid follow import declare annotate define kill stop bump grant load mount"
)
_IMPERATIVE_VERB = _IMPERATIVE_VERBS.replace(" ", "|")

ADVICE_PHRASES = (
    Phrase(
        "advice",
        _IMPERATIVE_VERBS,
        rf"{_CLAUSE_START}§ (?!(?:is|was|of|for|on|fails?|failed|cases?|[:,?])(?: |$))[^ ]+",
        "Update the driver.",
    ),
    Phrase(
        "advice",
        "try",
        rf"{_CLAUSE_START}§|(?<!if )(?<!when )you (?:\w+ ){{0,3}}§(?! to repro\w+)",
        "Could you try the newer image?",
    ),
    Phrase(
        "advice",
        "fix help work solve resolve works",
        rf"(?:does|would) (?:\w+ing|CODE) {skip_tokens(8)}§|(?:work|works|help) (?:\w+ )?if you",
        "Does setting `CC` fix this?",
    ),
    Phrase(
        "advice",
        "need have want",
        r"(?<!if )(?<!assuming )you (?:(?!do |if )\w+ ){0,2}§ to"
        r"|(?<!do )(?<!if )(?<!assuming )(?<!what )you (?:\w+ )?(?:need|want) [^ ]+"
        r"|(?:advice|recommendation) is to",
        "You need to log in first.",
    ),
    Phrase(
        "advice",
        "should must",
        r"you (?:\w+ )?§(?! (?:discuss|ask|report|file|open)\b)|(?:it|that|this) § (?:be|read) (?::|CODE)",
        "It should be: `a::b`",
    ),
    Phrase(
        "advice",
        "can could may might",
        rf"(?<!if )(?<!as )you § (?:(?!not |no )\w+ ){{0,2}}(?:{_IMPERATIVE_VERB}|do|get|find|work|fix"
        rf"|solve|write"
        rf"|make"
        rf"|opt|build|limit)",
        "You can also set `RETRIES`.",
    ),
    Phrase(
        "remedy",
        "recommend recommended suggest advise",
        r"(?:^|(?:i|we) (?:\w+ ){0,2}(?<!not )|is )§(?! (?:not|closing|filing|opening|asking) )"
        r"|recommended (?:way|approach)",
        "I'd recommend pinning it.",
    ),
    Phrase(
        "remedy",
        "workaround",
        r"(?:^|as an? |here is (?:a|my|the) |(?:have|found|use|used) (?:a|this|the following) "
        r"|(?:to|can) )(?:\w+ )?(?<!no )(?<!any )(?<!find a )(?<!the )§"
        r"|(?<!no )(?<!any )§ (?:\w+ ){0,4}(?:is|was|would be|:)(?! (?:unclear|not|no|there))",
        "As a workaround, clear the cache.",
    ),
    Phrase(
        "remedy",
        "around",
        r"(?:work|worked|working|get|got) (?:this |it )?§ (?:\w+ ){0,3}(?:by|with|using|is)",
        "We work around it by retrying.",
    ),
    Phrase(
        "remedy",
        "solution fix trick answer",
        rf"(?:the|my|a|one|our) (?:[^ ]+ )?§ {skip_tokens(3)}(?:is|was|would be) (?:to|for|simply|just|:"
        rf"|\w+ing)"
        rf"|^(?:\w+ )?(?:solution|fix) :",
        "The fix is to quote the path.",
    ),
    Phrase(
        "advice",
        "sure ensure",
        rf"{_CLAUSE_START}(?:make sure|be sure|ensure)",
        "Make sure the daemon is up.",
    ),
    Phrase("advice", "missed forgot missing", r"you (?:\w+ )?§", "You missed a colon."),
    Phrase("advice", "let's lets", rf"§ (?:just )?(?:{_IMPERATIVE_VERB})", "Let's raise the limit."),
    Phrase("remedy", "ended end", r"(?:i|we) ended up \w+ing", "I ended up pinning it."),
    Phrase(
        "advice",
        "work fix help solve resolve",
        rf"(?:CODE|\w+ing) {skip_tokens(7)}(?:should|will) §|following (?:should |will )?§",
        "Passing `--all` should fix it.",
    ),
    Phrase("hint", "tried considered", r"(?:have )?you §", "Have you tried a clean build?"),
    Phrase(
        "hint",
        "about maybe perhaps",
        r"^(?:NAME )?(?:(?:how|what) about (?:\w+ing|CODE)|(?:maybe|perhaps) (?:URL|CODE))",
        "How about raising the limit?",
    ),
    Phrase(
        "hint",
        "test check retest retry",
        rf"(?:you|please) (?:\w+ )?§ {skip_tokens(3)}(?:with|on|using) {skip_tokens(2)}(?:latest|VERSION"
        rf"|CHANGE|newer)",
        "Can you test with the latest build?",
    ),
    Phrase(
        "hint",
        "help fix solve",
        r"(?:might|may|could|can) §(?! (?:me|us|you|with that|debug)\b)(?<!i can fix)(?<!i can help)",
        "A newer kernel might help.",
    ),
    Phrase(
        "hint",
        "can could",
        rf"§ you (?:please )?(?!run |add |put |copy )(?:{_IMPERATIVE_VERB})|§ be (?:\w+ed|done) (?:with|by"
        rf"|via|using)",
        "Can you upgrade to 2.1?",
    ),
    Phrase("hint", "instead", r"§", "Those wheels need the other index instead."),
    Phrase(
        "hint",
        "should could can need needs have has",
        rf"(?:we (?:\w+ )?(?:should|could|can)|(?:needs?|has|have) to) (?:just |probably |also )?(?:be \w+ed"
        rf"|improve|{_IMPERATIVE_VERB})",
        "We could increase the timeout.",
    ),
    Phrase(
        "hint",
        "possible way option alternative",
        r"(?:is|already) § (?:with|via|by|using)"
        r"|(?:the|one|another) (?:\w+ )?(?:way|option|alternative) (?:\w+ ){0,4}(?:is|would be)",
        "One option is a mirror.",
    ),
    Phrase(
        "hint",
        "see check read look refer",
        rf"{_CLAUSE_START}§ {skip_tokens(5)}(?:URL|docs|documentation|guide|faq)",
        "See https://docs.example/proxy",
    ),
    Phrase(
        "hint",
        "tips docs documentation guide instructions documented",
        rf"§ {skip_tokens(4)}(?:here|at|:) (?:: )?URL",
        "There are instructions here: https://docs.example/proxy",
    ),
    Phrase(
        "explanation",
        "docs documentation spec manual",
        rf"§ {skip_tokens(4)}(?:says?|states?|explains?)",
        "The manual says that it is ignored.",
    ),
    Phrase("hint", "looking", r"you are § for", "I think you're looking for `--frozen`."),
    Phrase(
        "explanation",
        "intentional intended expected design deliberate correct",
        r"(?:is|are|as|by|seems|looks) (?:(?!not )\w+ )?(?!correct)§(?! to)|§ behaviou?r"
        r"|behaviou?r (?:is|sounds|seems) correct",
        "This is intentional.",
    ),
    Phrase(
        "explanation",
        "support supported supports supporting respect allow allowed compatible",
        r"(?:not|only|no longer|no) (?:\w+ ){0,2}§|§ only",
        "We don't support that GPU.",
    ),
    Phrase(
        "explanation",
        "unsupported deprecated incompatible required requires invalid wrong incorrect",
        r"(?<!bug )(?<!ticket )(?<!something )(?:is|are|was|been) (?:\w+ )?§|requires|in the wrong",
        "That flag is deprecated.",
    ),
    Phrase(
        "explanation",
        "why explain explains means",
        r"(?:that|this|which) (?:is why|(?:would )?explains?)|CODE means",
        "That is why it is skipped.",
    ),
    Phrase("explanation", "bug valid", r"not (?:a |an )?(?:\w+ )?§", "This is not a bug."),
    Phrase("explanation", "not", r"can § be used|you can §", "That wheel can't be used on Linux."),
    Phrase(
        "explanation",
        "upstream problem issue bug limitation",
        r"(?:is|like|be) (?:\w+ )?(?:an?|the) (?:\w+ )?(?:problem|issue|bug) (?:with|in|on) (?:the|your|CODE"
        r"|that)|known limitation|an upstream",
        "This is a problem with your proxy.",
    ),
    Phrase(
        "explanation",
        "you your",
        r"(?:looks|seems|sounds) like §|^§ (?:are \w+ing|have|CODE|\w+ (?:is|has))",
        "Looks like you have an old driver.",
    ),
    Phrase(
        "cause",
        "cause culprit reason problem issue bug",
        r"the (?:\w+ )?§ (?:here |for this )?(?:is|was|seems to be) (?:that|because|an?|the|CODE|:)(?! same)"
        r"|root cause (?:\w+ ){0,3}(?:is|was|:)",
        "The problem is that the lock is stale.",
    ),
    Phrase(
        "cause",
        "because due caused",
        r"(?:this|it|that|error|crash|failure|bug|issue|message) (?:\w+ ){0,2}(?:is|was|be|happens|occurs"
        r"|fails|failing|happening|occurring) (?:(?!not )\w+ ){0,1}§",
        "This happens because the cache is shared.",
    ),
    Phrase("cause", "turns turned", r"§ out", "Turns out the disk was full."),
    Phrase(
        "cause",
        "found was",
        rf"found (?:the|my) (?:root )?(?:cause|problem|issue|culprit|mistake)"
        rf"|(?:it|this) was {skip_tokens(5)}an? (?:\w+ ){{1,2}}(?:issue|problem)",
        "I found the cause.",
    ),
    Phrase(
        "fix_mention",
        "workaround solution addresses corrected fix fixes because caused reason missing",
        r"(?<!no )(?<!any )(?<!for a )(?<!for the )(?<!quick )(?<!to )(?<!you )(?<!probably )(?<!hopefully "
        r")§",
        "The patch addresses both.",
    ),
    Phrase("advice", "consider", rf"{_CLAUSE_START}§ (?:\w+ing|CODE)", "Consider passing `--refresh`."),
    Phrase(
        "advice",
        "would command invocation syntax",
        rf"you would (?:\w+ )?(?:{_IMPERATIVE_VERB}|do|write)"
        rf"|the (?:\w+ ){{0,2}}(?:command|invocation|syntax) {skip_tokens(4)}"
        r"(?:is|would be)(?: CODE| :|$)",
        "The right syntax is `a::b`.",
    ),
    Phrase(
        "advice",
        "way",
        rf"the (?:correct|right|proper|easiest|simplest|best) § {skip_tokens(8)}is (?:to|CODE|:)",
        "The easiest way is to pin it.",
    ),
    Phrase(
        "advice",
        "should",
        r"you § be able to|CODE § do (?:it|that|what|the)",
        "You should be able to pass a path.",
    ),
    Phrase("advice", "work", r"CODE (?:should|will) (?:\w+ )?§", "`--system` should also work."),
    Phrase(
        "hint",
        "does",
        r"§ (?:it|this|that) (?:\w+ ){1,2}(?:with|if you|after|when you) [^ ]+",
        "Does it start if you unset it?",
    ),
)
