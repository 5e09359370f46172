"""Fixed word lists for comparing error lines.

Document frequencies cannot replace them, because a knowledge base may have only a few dozen entries.
"""

import re

from kb.text.tokenization import tokenize_text

# Function words and generic error labels, which do not help to identify an error.
STOPWORDS = frozenset(
    tokenize_text(
        """
        a an the this that these those it its is are was were be been being has have had do does did will
        would should may might must of in on at to for from by with as into while when during after before
        and or but if so because due than then there here you your we our i my me please any some error
        errors err exception fatal warning warn info note failed failure fail occurred unexpected caused
        runtimeerror valueerror typeerror oserror importerror assertionerror traceback message e w
        """
    )
)
# Words that occur in many unrelated error messages.
COMMON_WORDS = frozenset(
    tokenize_text(
        """
        no not cannot could can unable without only all one more too many much other another already still
        again found find missing exist exists such invalid unknown unsupported supported available
        unavailable valid expected got required requires need needs allowed denied refused undefined defined
        wrong bad illegal file directory path name value type object module package version argument
        attribute key line index function method class command process code status exit returned result
        request response server client open read write load run start stop create get set use using make
        build install import call execute try connect connection access check see log output input data size
        number time new current following given internal system operation resolve parse initialize compile
        model device memory null none true false keyword positional library shared symbol reference property
        field option flag host port user
        """
    )
)
# A number after one of these is an error code. Other numbers are quantities, which vary between runs.
ERROR_CODE_PREFIXES = frozenset(
    tokenize_text(
        "status code err errno error exit exitcode signal returned ret rc http with error_id sqlstate result"
    )
)
# Maps a word to the ID of a failure reason. Each string below lists the synonyms for one reason.
FAILURE_REASON_IDS = {
    word: reason_id
    for reason_id, synonyms in enumerate(
        (
            "denied forbidden permitted unauthorized",
            "found missing such exist",
            "refused",
            "timeout timed deadline",
            "reset broken",
            "unreachable",
            "already busy",
            "expired",
            "unsupported supported incompatible mismatch",
            "corrupt malformed truncated",
            "space quota",
            "issuer untrusted",
        )
    )
    for word in tokenize_text(synonyms)
}
# Messages that a runtime prints for many unrelated bugs. Only the stack trace distinguishes such crashes.
GENERIC_CRASH_PATTERN = re.compile(
    r"nil pointer deref|NullPointerException|NullReferenceException|out of (?:range|bounds)|OutOfBounds"
    r"|Segmentation fault|SIG(?:SEGV|ABRT|BUS)|EXC_BAD_ACCESS|unwrap\(\)` on a `None|explicit panic"
    r"|entered unreachable code|'NoneType' object|propert\w+ .{0,40}of (?:undefined|null)|nil:NilClass"
    r"|[Ss]tack ?[Oo]verflow|maximum recursion depth|divi\w+ by zero"
)
