"""Phrases that report a fix in the product or refer to a duplicate thread."""

from kb.threads.phrases.phrase import PROBLEM_NOUN, Phrase, skip_tokens

_FIX_LOCATION = (
    r"(?:REF|CHANGE|VERSION|master|main|trunk|head|nightly|release|version|build|commit|revision|pr|latest)"
)

CHANGE_PHRASES = (
    Phrase(
        "fixed",
        "fixed resolved addressed solved implemented corrected",
        rf"(?:(?:should|will) (?:\w+ )?(?:be|have been) (?:\w+ )?)?§ (?:\w+ )?(?:in|by|with|on|via|as of"
        rf"|since|at|as (?:a )?part of|for|:) {skip_tokens(4)}{_FIX_LOCATION}|§ (?:REF|CHANGE|upstream)",
        "This should be fixed in 0.2.21.",
    ),
    Phrase(
        "fixed",
        "fixed",
        r"^(?:now |this is |this was )?§(?: now)?(?:$| ,| by| in| for now)"
        r"|(?:should be|(?:should have|has|have) (?:since |now |already )?been|is now|was|as"
        r"|changed to) §(?! (?:soon|size|length|width|too|but))|(?:i|we) (?:have |just )+§|§ now",
        "This has been fixed.",
    ),
    Phrase(
        "fixed",
        "closed closing",
        r"§ (?:by|via|with|in) (?:revision |commit |pr )?(?:CHANGE|REF)",
        "Closed by commit 4fe81c2d.",
    ),
    Phrase(
        "fixed",
        "fixes fix resolves resolve addresses",
        r"(?:REF|CHANGE|VERSION) (?:which |that )?(?:should |will )?§"
        r"|§ (?:is |was |has been |will be )(?:\w+ )?(?:in|merged|released|available|out|deployed|included)"
        r"|^fix (?:implemented|committed|pushed)"
        r"|(?:pushed|merged|released|landed|committed|deployed|shipped|published) (?:a|the) §",
        "#512 should fix this.",
    ),
    Phrase(
        "fixed",
        "merged landed released shipped available out",
        rf"(?:prs?|pull request|patch|fix|change|CHANGE|REF) {skip_tokens(2)}(?:merged|landed)|^merged"
        rf"|(?:landed|shipped|released|now available|went out) (?:in|as|with) "
        rf"{skip_tokens(2)}{_FIX_LOCATION}",
        "The PR was merged.",
    ),
    Phrase(
        "fixed",
        "fixed added supported implemented done solves",
        rf"(?:i|we) (?:\w+ )?fixed {skip_tokens(6)}(?:in|with) (?:REF|CHANGE|VERSION)"
        rf"|(?:was|been|is) (?:\w+ )?§ (?:in|as of|since) (?:version )?(?:CHANGE|VERSION)"
        r"|^(?:done|added) (?:in|by|with|via) (?:REF|CHANGE|VERSION)",
        "This is supported as of 1.4.",
    ),
    Phrase(
        "implicit_fix",
        "possible supported allowed implemented",
        r"(?:is|are) (?:now|currently) §|§ now|been implemented|(?:this|it) is implemented",
        "This is now possible.",
    ),
    Phrase(
        "similar",
        "dupe duplicate favor favour",
        r"(?:as|is) an? (?:dupe|duplicate)(?! (?!of |,))|in favou?r of (?:that|it)",
        "Closing as a dupe of that.",
    ),
    Phrase(
        "implicit_fix",
        "longer anymore more",
        rf"no longer (?:\w+ ){{0,2}}(?:repro\w*|occurs?|happens?|crash\w*|ices?|panics?|fails?|an issue"
        rf"|a problem|seen|present)|(?:can |could )?not (?:\w+ ){{0,2}}(?:repro\w*|seen|occur|happen|crash"
        rf"|ice|an issue) {skip_tokens(4)}any ?more|can no longer repro\w*",
        "This no longer reproduces.",
    ),
    Phrase(
        "implicit_fix",
        "now today",
        r"(?:works|compiles|passes|builds|working|fine) (?:\w+ ){0,2}§|§ (?:works|compiles|passes|builds)",
        "This compiles now.",
    ),
    Phrase(
        "implicit_fix",
        "latest master nightly main trunk tip head",
        rf"(?:works|compiles|passes|(?:can not|unable to|not) repro\w*) {skip_tokens(3)}(?:on|in|with"
        rf"|at) {skip_tokens(2)}§",
        "Works on current master.",
    ),
    Phrase(
        "implicit_fix",
        "now",
        rf"^we (?:are |do )?§ (?:also )?(?!have |need |know )\w+"
        rf"|^we (?:have )?(?:made|added|changed) {skip_tokens(6)}§",
        "We now retry these errors.",
    ),
    Phrase(
        "implicit_fix",
        "latest new newest",
        rf"(?:with|using|on|in) (?:the )?§ {skip_tokens(4)}(?:works|compiles|is fine)"
        rf"|does not (?:appear|occur|happen) {skip_tokens(3)}§ (?:version|release)",
        "With the latest build it works.",
    ),
    Phrase(
        "implicit_fix",
        "fixed resolved",
        r"(?:seems|appears|looks|believe|think) (?:\w+ ){0,4}§|(?:this|issue|bug) is §",
        "This appears to be fixed.",
    ),
    Phrase(
        "implicit_fix",
        "verified",
        r"^§(?! (?:\w+ ){0,4}(?:repro\w+|exists|occurs))|§ (?:as )?(?:fixed|the fix|fix)",
        "Verified on build 12.",
    ),
    Phrase(
        "implicit_fix",
        "closing closed",
        rf"now {skip_tokens(12)}closing$|^closing {skip_tokens(10)}(?:been|was|were) (?:rewritten"
        rf"|implemented|added)"
        rf"|^this can be closed (?:now|since|as|CODE)",
        "It gives a proper error now, closing.",
    ),
    Phrase("implicit_fix", "works", r"§ (?:\w+ )?as of", "Works as of 2.4."),
    Phrase(
        "pending",
        "CHANGE",
        rf"^(?:see |from |in )?§(?! (?:is|was) the| broke| introduced| caused)"
        rf"|(?:prs?|patch|fix|fixing|request|master|backport|cl) {skip_tokens(4)}§",
        "PR: https://git.example/o/r/pull/4",
    ),
    Phrase(
        "pending",
        "fix pr patch",
        rf"(?:^|i |we |, )will (?:\w+ )?fix|(?:have|opened|submitted|sent|up|created) a (?:pr|patch|fix)"
        rf"|a § (?:to fix|for this)|§ {skip_tokens(2)}(?:REF|incoming|pending|coming)",
        "I'll fix this.",
    ),
    Phrase(
        "pending",
        "will",
        rf"§ {skip_tokens(2)}(?:be|get|have|include|ship|land) {skip_tokens(6)}(?:in|to|with"
        rf"|for) (?:the )?(?:VERSION"
        rf"|(?:next|upcoming|future) (?:\w+ )?(?:release|version))",
        "It will be in the next release.",
    ),
    Phrase("pending", "mailed sent submitted opened", r"§ CHANGE", "Sent https://git.example/o/r/pull/4"),
    Phrase(
        "duplicate",
        "duplicate dupe dup duplicates duplicated copy",
        rf"(?:duplicated?|dupe|dup|a copy) (?:\w+ )?(?:of|to|with|:) {skip_tokens(2)}REF"
        rf"|^(?:this )?(?:duplicates?|dupe?) REF",
        "Duplicate of #12.",
    ),
    Phrase("duplicate", "favor favour", rf"in § of {skip_tokens(2)}REF", "Closing in favor of #12."),
    Phrase(
        "duplicate",
        "same",
        rf"(?:^|(?:this|it|that) is (?:\w+ )?)(?:the )?§ (?:{PROBLEM_NOUN} |thing )?as {skip_tokens(1)}REF",
        "This is the same as #12.",
    ),
    Phrase(
        "duplicate",
        "tracked track tracking covered merge merging fold folding",
        rf"(?:(?:^|(?:this|it|that) (?:issue |bug )?is (?:\w+ ){{0,2}})(?:tracked|covered)"
        rf"|(?:track|tracking) (?:this|it|that)) (?:\w+ )?(?:in|at|by|under) {skip_tokens(1)}REF"
        rf"|(?:merge|merging|fold|folding) (?:\w+ )?(?:with|into) REF",
        "This is tracked in #12.",
    ),
    Phrase(
        "similar",
        "merge track",
        r"(?:will|to) (?:merge (?:\w+ )?(?:with|into)|track (?:\w+ )?in) REF",
        "I will merge this with #12.",
    ),
    Phrase(
        "similar",
        "REF",
        rf"(?:same|duplicate|dupe|dup|instance|case) {skip_tokens(3)}(?:as|of) {skip_tokens(2)}§"
        rf"|identical to §"
        rf"|(?:this is|looks like|sounds like|looking for) (?:just |probably )?§"
        rf"|^(?:please )?see (?:\w+ )?§(?: (?:and|for|where) REF)?$",
        "Likely the same bug as #12.",
    ),
    Phrase(
        "distinct",
        "duplicate dupe dup same different separate",
        rf"not (?:\w+ ){{0,5}}(?:duplicate|dupe|dup|the same)"
        rf"|(?:different|separate) (?:\w+ )?(?:than|from) {skip_tokens(1)}REF",
        "This is not a duplicate.",
    ),
    Phrase(
        "implicit_fix",
        "done",
        r"(?:this|it|that) (?:is|was|has been) (?:now §|§ now|§$)|^§$",
        "This is done now.",
    ),
    Phrase("implicit_fix", "work", r"^(?:this|it) should § now", "This should work now."),
    Phrase("implicit_fix", "supports", r"now §", "The loader now supports it."),
    Phrase(
        "similar",
        "moved moving tracked covered discussed conversation discussion",
        rf"(?:moved|moving) {skip_tokens(2)}to {skip_tokens(5)}REF|(?:tracked|covered|discussed) (?:in|by"
        rf"|at) {skip_tokens(1)}REF",
        "Moving this to #12.",
    ),
    Phrase(
        "similar",
        "see follow",
        r"(?:[,:;] |this |can )§ (?:along )?(?:in |at )?REF$",
        "We plan to add it, see #12.",
    ),
)
