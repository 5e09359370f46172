"""Phrases that report the success or failure of a remedy, or the reopening of a thread."""

from kb.threads.phrases.phrase import PROBLEM_NOUN, Phrase, skip_tokens

_PAST_CHANGE_VERB = (
    "ran|set|added|removed|installed|reinstalled|upgraded|updated|downgraded|changed|switched|cleared"
)

OUTCOME_PHRASES = (
    Phrase(
        "worked",
        "worked",
        r"§(?! (?:\w+ )?(?:before|previously|until|yesterday|on (?:this|it|a)|around|the same"
        r"|for (?:years|months)))",
        "That worked!",
    ),
    Phrase(
        "worked",
        "works working work passes passing compiles builds runs succeeds fine good",
        rf"(?:now|then) {skip_tokens(3)}(?<!not )(?:works|working|passes|compiles|succeeds|runs fine|is fine)"
        rf"|(?<!not )(?<!not be )§ (?:fine |well |correctly |as expected |for me |ok |perfectly )?(?:now"
        rf"|again|after)(?! i )|tests are (?:now )?passing",
        "It does work now!",
    ),
    Phrase(
        "worked",
        "does did succeeded",
        r"^(?:(?:yes|yep|yeah|indeed) (?:, )?)?(?:it|that) §(?:$| ,(?! but))|^(?:it|that) succeeded",
        "It does!",
    ),
    Phrase(
        "worked",
        "makes made seems",
        r"(?:makes|made) (?:it|things|everything) work|seems to (?:have )?(?:fix|solve|resolve|do the trick)"
        r"|(?:^|(?:that|this|it|which|CODE) )seems to work(?! (?:on|for (?!me|us)|only|by|around))",
        "A space makes it work.",
    ),
    Phrase(
        "worked",
        "how needed",
        r"here is how i (?:fixed|solved|managed|got)|(?:that|this) (?:is|was) exactly what i needed",
        "That's exactly what I needed.",
    ),
    Phrase(
        "worked",
        "works work working fix solve",
        r"(?:(?:^|[,:] |and |yes |yep |thanks |ok |confirm (?:that )?)(?:that|this|it)|which|suggestion"
        r"|workaround|solution|fix|everything) (?:\w+ly |also |indeed |all )?(?:works"
        r"|(?:does|did) (?:indeed )?(?:work|fix|solve|seem to work)|seems to (?:work|be working)"
        r"|is working)(?! (?:\w+ )?(?:on|in|when|if|for (?!me|us)|but|as long|as designed|as intended"
        r"|because|by|like (?!a charm)))"
        r"|(?:works?|working) (?:like a charm|perfectly|great)|^works(?: with| for me| :$| fine| now|$)"
        r"|^CODE works"
        r"|(?:started|up) working",
        "Thanks, that works.",
    ),
    Phrase(
        "weak_success",
        "works work working passed passes succeeded succeeds successfully able fine builds",
        r"(?<!not )(?<!to )(?:works|passed|passes|succeeded|succeeds|successfully)"
        r"|(?:is|are|be|its|now) working|work (?:fine|as expected)|(?:was|am|were) able to (?!repro)\w+"
        r"|(?:is|was|runs?|builds?) fine",
        "I was able to install it.",
    ),
    Phrase(
        "worked",
        "fixed solved resolved fixes solves resolves",
        rf"§ (?:it|this|that|things|everything|mine|(?:the|my|our|this|that) (?:\w+ )?{PROBLEM_NOUN})"
        rf"|(?:{PROBLEM_NOUN}|it|this) (?:(?:is|was|has|been|got|seems|now|to be|indeed) ){{0,3}}(?:solved"
        rf"|resolved|fixed)(?! (?:in|by) (?:REF|CHANGE))|^(?:i )?(?:solved|resolved)"
        rf"|§ (?:\w+ )?(?:by|after|when) (?:\w+ing|:|i \w+ed)|§ for (?:me|us)",
        "That solved my problem.",
    ),
    Phrase(
        "worked",
        "gone disappeared disappears away vanished",
        rf"(?:{PROBLEM_NOUN}|it) (?:(?!not |never )[^ ]+ ){{0,4}}§",
        "Now the problem is gone.",
    ),
    Phrase(
        "worked",
        "works helps",
        r"§ as a (?:\w+ )?(?:fix|workaround)|(?<!not )(?:^|NAME )§(?: \w+ly)?$",
        "It works as a temporary fix.",
    ),
    Phrase("worked", "trick helped job", r"(?:did|does) the §|(?<!not )helped", "That did the trick."),
    Phrase(
        "worked",
        "got managed able",
        rf"got {skip_tokens(3)}(?:working|to work|to run|running)"
        rf"|§ to (?:fix|solve|resolve|work around|get {skip_tokens(3)}(?:work|working|running))"
        rf"|now (?:i am |we are )?able to|am now able",
        "I got it to run.",
    ),
    Phrase(
        "worked",
        "found figured",
        r"§ (?:the|a) (?:solution|fix)|figured (?:it|this) out",
        "I found the solution.",
    ),
    Phrase(
        "worked",
        "was",
        r"that § (?:exactly |indeed )?(?:it(?:$| ,| thanks)|the (?:problem|issue|cause|culprit))",
        "That was it, thanks.",
    ),
    Phrase(
        "worked",
        "fixed",
        r"^(?:yep|yes|yeah) , §|(?:issue|problem) (?:\w+ )?(?:appears|seems) to (?:be|have been) §",
        "Yep, fixed, thanks!",
    ),
    Phrase(
        "worked",
        "verified confirm confirmed",
        rf"§ {skip_tokens(5)}(?:fix|fixed|fixes|works?|working|resolved|resolves|solves)",
        "Verified the fix.",
    ),
    Phrase(
        "worked",
        "longer anymore",
        rf"no longer (?:\w+ )?(?:see|get|have (?:th|an)\w+|crash|fail|occur|happen)\w*"
        rf"|(?:do|does|is|are|am) not (?:see|get|have th|crash|fail|occur|happen|hang"
        rf"|tim)\w* {skip_tokens(4)}anymore",
        "I no longer get the error.",
    ),
    Phrase(
        "worked",
        "everything all",
        r"§ (?:is|looks|seems) (?:now )?(?:ok|okay|fine|good)(?: now)?$",
        "Now everything is fine.",
    ),
    Phrase(
        "failed",
        "still",
        r"§ (?:\w+ )?(?:get|gets|getting|got|gave|see|seeing|have (?!to|a q)\w+|having|fails?|failing|failed"
        r"|broken|crash\w*|happen\w*|occur\w*|repro\w*|present|there|persists?|exists?|does not"
        r"|(?:not|no)(?! (?:clear|sure|understand|quite|idea|know))|same|hit\w*|throws?|errors?|shows?"
        r"|gives?|able to repro\w+|facing|running into|hangs?|an issue|a problem|unable|experienc\w+"
        r"|appears)|but §",
        "I still get it.",
    ),
    Phrase(
        "failed",
        "work help fix solve resolve change working helping",
        r"(?:did|does|do|is|are|has|will) not (?:(?!realize )\w+ ){0,2}(?:(?!change)§(?! me \w+ a)"
        r"|change (?:anything|the|it|a thing))|^not working",
        "That didn't help.",
    ),
    Phrase(
        "failed",
        "worked helped works fixed resolved solved",
        rf"(?:nothing|neither|none) {skip_tokens(3)}§|not (?:been |yet |fully |really )?§",
        "None of these worked.",
    ),
    Phrase(
        "failed",
        "same",
        rf"(?:but|and|with|,) {skip_tokens(5)}§ (?:\w+ )?(?:{PROBLEM_NOUN}|results?|thing|output)"
        rf"|^§ (?:error|results?)"
        rf"|{PROBLEM_NOUN} (?:is|remains|stays) (?:\w+ )?the §",
        "Updated it, same error.",
    ),
    Phrase(
        "failed",
        "luck avail effect difference success change dice",
        r"(?:no|without|not (?:make|have) (?:a|any)) §",
        "Tried that, no luck.",
    ),
    Phrase(
        "failed",
        "persists persist remains persisted continues unchanged",
        rf"(?:{PROBLEM_NOUN}|it|result) (?:is )?§",
        "The error persists.",
    ),
    Phrase(
        "failed",
        "even",
        rf"^§ (?:with|after) {skip_tokens(12)}(?:not|fails|same|{PROBLEM_NOUN})",
        "Even with that flag it fails.",
    ),
    Phrase(
        "failed",
        "could can",
        rf"§ not (?:get {skip_tokens(3)}to \w+|make {skip_tokens(2)}work)",
        "I couldn't get that to work.",
    ),
    Phrase("failed", "no", r"^§ , (?:it|that) (?:does|did) not$", "No, it doesn't."),
    Phrase(
        "failed",
        "already",
        r"i am § (?:in|on|using|running)|i (?:have|had) § (?:tried|done|set|installed)"
        r"|i § (?:have|did|tried|had|use)|tried (?:\w+ )?§",
        "I'm already in that group.",
    ),
    Phrase(
        "failed",
        "think believe",
        r"i do not § (?:\w+ ){1,2}(?:is|was) (?:the (?:problem|issue|cause)|related)",
        "I don't think that is the problem.",
    ),
    Phrase(
        "failed",
        "but however",
        rf"(?:tried(?! to repro)|try to|followed|i (?:\w+ )?(?:{_PAST_CHANGE_VERB})) "
        rf"{skip_tokens(10)}§ {skip_tokens(5)}(?:{PROBLEM_NOUN}"
        rf"|fails|failed|crashed"
        rf"|not(?! (?:sure|know|think|understand|ideal))|no|nothing)",
        "I followed your steps but it fails.",
    ),
    Phrase(
        "failed",
        "unfortunately sadly nope",
        rf"^nope|^§ {skip_tokens(8)}(?:{PROBLEM_NOUN}|fails|failed|did not|no)",
        "Unfortunately that gives an error too.",
    ),
    Phrase(
        "reopened",
        "reopening reopened reopen",
        r"(?:^(?:\w+ )?|(?:am|have|i) )(?:reopening|reopened)(?! REF)|let's (?:\w+ )?reopen",
        "Reopening.",
    ),
    Phrase(
        "reopened",
        "again back soon",
        rf"(?:happened|happening|happens|occurred|failing|broken|appeared|reappeared) again"
        rf"|{PROBLEM_NOUN} (?:is|came|has come) back|spoke too soon",
        "Today it happened again.",
    ),
    Phrase(
        "metadata_edit",
        "reopening reopened reopen open",
        rf"§ {skip_tokens(2)}(?:to|for) {skip_tokens(3)}(?:labels?|tags?|comments?|fields?|milestone"
        rf"|assignee|tester"
        rf"|components?"
        r"|fix ?versions?|description|title|resolution)",
        "Reopening to add a label.",
    ),
    Phrase(
        "worked",
        "need needed wanted looking",
        r"is (?:indeed |exactly |just )what (?:i|we) (?:was |were )?§",
        "That flag is just what I need.",
    ),
    Phrase(
        "worked",
        "seem solve fix work",
        r"(?:this|that|it|CODE) (?:does|did|can) (?:seem to work|(?:solve|fix) my)",
        "This does seem to work for us.",
    ),
    Phrase(
        "worked",
        "good business set ok",
        r"^(?:\w+ )?all (?:good|set)(?: now)?(?:$| ,)|back in business|good to go"
        r"|(?:everything|all|it) is ok(?: now| again|$)",
        "All good now.",
    ),
    Phrase(
        "worked",
        "confirming",
        rf"^§ {skip_tokens(8)}(?:fix\w*|work\w*|resolve[sd]|solve[sd])",
        "Confirming that the patch works.",
    ),
    Phrase(
        "weak_success",
        "work",
        r"does (?:\w+ )?§(?! (?:on|in|if|when|with))",
        "Our setup does work correctly.",
    ),
    Phrase(
        "weak_success",
        "expected",
        r"(?:behaves|runs|installs|builds|starts) (?:\w+ )?as §",
        "It behaves as expected.",
    ),
    Phrase("failed", "back", r"take (?:that|it) §", "I take that back."),
    Phrase("worked", "make", rf"(?:able|managed) to § {skip_tokens(2)}work", "I was able to make it work."),
)
