"""Phrases in which an author describes their actions, their symptoms or their own mistake."""

from kb.threads.phrases.phrase import PROBLEM_NOUN, Phrase, skip_tokens

_ACTION_GERUNDS = (
    "using running setting adding removing deleting installing reinstalling uninstalling upgrading updating "
    "downgrading pinning changing replacing passing switching enabling disabling restarting rebooting "
    "clearing "
    "cleaning renaming moving exporting putting editing specifying rebuilding recompiling increasing "
    "reducing "
    "lowering reverting applying creating copying dropping wrapping turning commenting bumping killing "
    "rolling"
)
_PAST_ACTION_VERBS = (
    "used ran set added removed deleted installed reinstalled uninstalled upgraded updated downgraded pinned "
    "changed replaced passed switched enabled disabled restarted rebooted cleared cleaned renamed moved put "
    "edited "
    "rebuilt recompiled increased reduced reverted applied copied dropped turned commented bumped modified "
    "tried "
    "created took wiped forgot missed decided ended rolled built"
)

USER_REPORT_PHRASES = (
    Phrase(
        "action",
        _PAST_ACTION_VERBS,
        r"(?:i|we) (?:(?!may |not |never )\w+ ){0,3}§|(?:^|, )(?:just )?§|and §",
        "I changed the image.",
    ),
    Phrase(
        "action",
        _ACTION_GERUNDS,
        r"(?:^|[,:;] )(?:(?:but|and|so|just|ok|yes|simply|however) )?§"
        r"|(?:after|by|that|was|but|up) (?:\w+ )?§",
        "Removing the plugin fixed it.",
    ),
    Phrase(
        "action",
        "after once",
        r"after (?:\w+ing|(?:the |an? )?(?:update|upgrade|reboot|restart|reinstall\w*|downgrade))|§ i \w+ed"
        r"|after (?:i|we)",
        "After an upgrade it is fine.",
    ),
    Phrase(
        "action",
        "fixed solved resolved fixes solves resolves worked works trick helped managed",
        rf"(?:^|, |but |and )(?!(?:every|no|some|any)thing|closing)\w+ing {skip_tokens(12)}§"
        rf"|§ {skip_tokens(4)}(?:by|when) (?:\w+ing|:)",
        "Wiping the build folder fixed this.",
    ),
    Phrase(
        "action",
        "with without using if",
        r"(?:works|worked|working|passing|solved|fixed|resolved) (?:\w+ ){0,2}(?:with|without|using|if i)"
        r"|works as long as i|^(?:with|without|when using)|able to (?:\w+ ){1,3}(?:with|using)",
        "It works with `--no-cache`.",
    ),
    Phrase("action", "had needed", r"(?:i|we) (?:\w+ )?§ to", "I had to restart it."),
    Phrase("action", "how what", r"(?:here|this) is § i", "Here's what I did:"),
    Phrase(
        "affected",
        "same also too similar",
        rf"§ {PROBLEM_NOUN}|same here|me too|(?:i|we) (?:\w+ )?also (?:\w+ )?(?:see|get|got|hit|ha[vd]|fac"
        rf"|ran"
        rf"|run|experienc|encounter)\w*|also (?:seeing|getting|hitting)",
        "I have the same issue.",
    ),
    Phrase(
        "first_person",
        "my me us",
        r"in my case|for (?:me|us)|my (?:problem|issue)|helped me",
        "In my case it was the proxy.",
    ),
    Phrase(
        "affected",
        "ran hit had encountered faced got",
        r"(?:i|we) (?:\w+ )?§ (?:into )?this",
        "We ran into this.",
    ),
    Phrase(
        "new_error",
        "another different new last second next other unrelated",
        rf"§ (?:\w+ )?{PROBLEM_NOUN}|{PROBLEM_NOUN} (?:is|was|has) (?:\w+ )?different",
        "I got one last issue.",
    ),
    Phrase(
        "new_error",
        "now then",
        r"§ (?:, )?(?:(?:i|it|we) (?:\w+ )?)?(?:get|gets|getting|got|see|seeing|fails|failing|hit|hitting"
        r"|run into)",
        "But now I get this:",
    ),
    Phrase(
        "new_error", "further past", r"(?:got|get|gets) (?:me |us |it )?(?:a bit )?§", "That got me further."
    ),
    Phrase(
        "user_error",
        "mind nevermind nvm alarm noise",
        r"^(?:\w+ (?:, )?)?(?:never mind|nevermind|nvm)(?! , i am)|false alarm"
        r"|(?:sorry|apologies) for the noise",
        "Never mind, my disk was full.",
    ),
    Phrase(
        "user_error",
        "mistake fault bad error end side part",
        rf"my (?:own )?(?:mistake|fault|bad)|(?:user|operator|my) error(?:$| ,)"
        rf"|was {skip_tokens(5)}on (?:my|our) (?:end|side|part)",
        "It was a mistake on my end.",
    ),
    Phrase(
        "user_error",
        "was",
        r"(?:this|it) § (?:actually|my|the CODE|caused by|due to"
        r"|(?:just )?an? (?:\w+ )?(?:issue|problem|bug|typo|fault)"
        r" (?:on|with|in|of))|(?:issue|problem|cause|culprit|error|bug) § (?:that|my|caused|due|triggered"
        r"|with|in|i|a|an|the)"
        r"|i § (?:missing|using the wrong)",
        "It was a typo in my config.",
    ),
    Phrase(
        "user_error",
        "found figured figure sorted",
        r"(?:found|figured?) (?:out )?(?:what )?(?:the|my) (?:root )?(?:cause|problem|issue|culprit"
        r"|mistake)|sorted it",
        "I figured out the issue.",
    ),
    Phrase(
        "user_error",
        "forgot forgotten",
        r"i (?:\w+ )?§ to (?!mention|say|add that|answer|include|attach|post|reply|update th)\w+",
        "I forgot to load it.",
    ),
    Phrase("user_error", "found", r"§ out (?:why|what)", "I just found out why it failed."),
)
