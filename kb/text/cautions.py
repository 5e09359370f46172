"""Detect potentially harmful steps and attach cautions to them."""

import re
from dataclasses import dataclass, replace

from kb.entries import Entry, Problem, Step

DATA_LOSS_WARNING = "This deletes data that may not be recoverable."
PROCESS_KILL_WARNING = "This stops every matching process, not only yours."
TLS_DISABLED_WARNING = "This turns off certificate checks, so the connection can be intercepted."
UNSIGNED_PACKAGE_WARNING = "This turns off signature checks on what is installed."
PROTECTION_DISABLED_WARNING = "This turns off a security protection."
WORLD_WRITABLE_WARNING = "This lets every user of the machine change these files."
PRIVILEGED_CONTAINER_WARNING = "This gives the container full access to the host."
REMOTE_SCRIPT_WARNING = "This runs a downloaded script without showing it first."
UNTRUSTED_DOWNLOAD_WARNING = "This downloads from a personal or file-sharing address; check who published it."


@dataclass(frozen=True, slots=True)
class Hazard:
    """A rule that detects a harmful action, with an `example` that the tests run.

    `pattern` is matched against lower-case text, and only if that contains one of the space-separated
    `keywords`.
    """

    warning: str
    keywords: str
    pattern: str
    example: str


_DISABLE_VERB_REGEX = (
    r"(?:disabl(?:e|ed|ing)|turn(?:ed|ing)? off|switch(?:ed|ing)? off|skip(?:ped|ping)?|bypass(?:ed|ing)?)"
)
_SECURITY_FEATURE_REGEX = (
    r"(?:secure ?boot|selinux|apparmor|firewall|anti-?virus|(?:windows )?defender|gatekeeper)"
)
_FALSE_ASSIGNMENT_REGEX = r"""["']?\s{0,3}[=: ]\s{0,3}["']?(?:false|0|no|off)\b"""

# Ordered by descending severity, which is the order of the warnings in a caution.
HAZARDS = (
    Hazard(
        DATA_LOSS_WARNING,
        "rm",
        r"(?<![\w-])rm (?:-[\w-]+ ){0,3}(?:-[a-z]{0,4}r|--recursive|\S{0,80}\*)",
        "rm -rf ~/.m2",
    ),
    Hazard(
        DATA_LOSS_WARNING,
        "remove-item /s",
        r"\bremove-item .{0,120}-recurse|\b(?:rmdir|rd|del) (?:/\w )?/s\b",
        "rd /s out",
    ),
    Hazard(DATA_LOSS_WARNING, "-delete", r"\bfind .{1,120} -delete\b", "find /var/log -name '*.gz' -delete"),
    Hazard(
        DATA_LOSS_WARNING,
        "mkfs wipefs of=",
        r"\bmkfs[. ]|\bwipefs |\bdd .{0,120}of=/dev/(?!null)",
        "mkfs.ext4 /dev/sdb",
    ),
    Hazard(
        DATA_LOSS_WARNING,
        "git",
        r"\bgit (?:reset --hard|clean -[a-z]*f|push .{0,60}(?:--force|-f)(?![\w-]))",
        "git clean -xfd",
    ),
    Hazard(
        DATA_LOSS_WARNING,
        "drop truncate flush",
        r"\b(?:drop (?:table|database|schema)|truncate table|flushall|flushdb)\b",
        "DROP TABLE jobs;",
    ),
    Hazard(
        DATA_LOSS_WARNING,
        "docker podman",
        r"\b(?:(?:system|volume) prune|volume rm|rmi? (?:-f )?\$\(|down (?:-v|--volumes))",
        "docker system prune -a",
    ),
    Hazard(
        DATA_LOSS_WARNING,
        "kubectl terraform",
        r"\bkubectl delete (?:ns|namespace|pvc?|crd|.{0,60}--all)\b|\bterraform destroy",
        "kubectl delete pvc data",
    ),
    Hazard(
        DATA_LOSS_WARNING,
        "factory wip erase format delet",
        r"\bfactory reset|\b(?:wip(?:e|ing)|erase|reformat|delet(?:e|ing)) (?:the |your |all )(?:whole "
        r"|entire )?(?:disk|drive|database|data|volume|partition)s?\b",
        "Wipe the database and start again.",
    ),
    Hazard(
        PROCESS_KILL_WARNING,
        "kill",
        r"\b(?:killall|pkill) |\bxargs (?:\S+ ){0,3}kill\b|\bkill (?:-\w+ )?(?:\$\(|`\w|-1\b(?! \d))"
        r"|\btaskkill .{0,40}/im|\bkill(?:ing)? (?:all|every)\b",
        "pkill -9 python",
    ),
    Hazard(
        TLS_DISABLED_WARNING,
        "insecure certificate trusted-host curl unverified",
        r"--(?:allow-)?insecure\b|--no-check-certificate|--trusted-host"
        r"|\bcurl (?:\S+ ){0,4}-[a-z]{0,4}k[a-z]{0,4}\b|insecure[_-]?skip[_-]?(?:tls[_-])?verify"
        r"|_create_unverified_context|allow-insecure-host|insecure-registr",
        "curl -k https://host.example",
    ),
    Hazard(
        TLS_DISABLED_WARNING,
        "verify strict reject",
        rf"(?:verify(?:[_-]?(?:ssl|peer|certs?))?|strict-ssl|reject_?unauthorized){_FALSE_ASSIGNMENT_REGEX}"
        rf"|no[_-](?:ssl[_-]verify|verify[_-]ssl)",
        "git config http.sslVerify false",
    ),
    Hazard(
        TLS_DISABLED_WARNING,
        "ssl tls cert",
        rf"\b{_DISABLE_VERB_REGEX} (?:the )?(?:ssl|tls|cert\w*)(?: cert\w*)? (?:verif|valid|check)",
        "Disable TLS verification.",
    ),
    Hazard(
        UNSIGNED_PACKAGE_WARNING,
        "gpg unauthenticated trusted=",
        rf"--nogpgcheck|--allow-unauthenticated|gpgcheck{_FALSE_ASSIGNMENT_REGEX}|\[trusted=yes",
        "yum install --nogpgcheck tool",
    ),
    Hazard(
        PROTECTION_DISABLED_WARNING,
        "secure selinux apparmor firewall virus defender gatekeeper",
        rf"\b{_DISABLE_VERB_REGEX} (?:the |your |my |uefi )?[`*\"]{{0,2}}{_SECURITY_FEATURE_REGEX}"
        rf"|{_SECURITY_FEATURE_REGEX} (?:off|(?:must|should|has to|needs to) be (?:off|disabled))\b"
        rf"|\bturn(?:ed|ing)? (?:the )?{_SECURITY_FEATURE_REGEX} off",
        "Turn off Secure Boot in the BIOS.",
    ),
    Hazard(
        PROTECTION_DISABLED_WARNING,
        "setenforce disable unconfined sandbox stricthost mitigations firewalld",
        r"\bsetenforce 0|\b(?:ufw|csrutil) disable|selinux=disabled|--master-disable"
        r"|--disable-(?:web-security|validation)|[=:]unconfined|--no-sandbox|stricthostkeychecking[= ]no"
        r"|mitigations=off|\bstop firewalld",
        "sudo setenforce 0",
    ),
    Hazard(
        WORLD_WRITABLE_WARNING,
        "chmod",
        r"\bchmod (?:-\w+ )?(?:0?(?:777|666)|(?:a|o|ugo)\+r?w)",
        "chmod -R 777 /srv",
    ),
    Hazard(
        PRIVILEGED_CONTAINER_WARNING,
        "privileged",
        r"--privileged\b|\bprivileged: true",
        "docker run --privileged app",
    ),
    Hazard(
        REMOTE_SCRIPT_WARNING,
        "curl wget irm iwr invoke- downloadstring",
        r"\b(?:curl|wget|irm|iwr|invoke-\w+) [^|\n]{1,300}\| ?(?:sudo (?:-\w+ )?)?(?:(?:ba|z)?sh|iex"
        r"|python3?(?! -m))\b|sh (?:-c )?[\"']?[$<]\((?:curl|wget)|\biex ?\(",
        "curl -sSf https://get.example | sh",
    ),
    Hazard(
        UNTRUSTED_DOWNLOAD_WARNING,
        "://",
        r"://(?:www\.)?(?:drive\.google\.com|(?:dl\.)?dropbox(?:usercontent)?\.com|mega\.nz|mediafire\.com"
        r"|1drv\.ms|we\.tl|pan\.baidu\.com|gofile\.io)/"
        r"|/files/\d+/\S{1,100}\.(?:zip|gz|whl|exe|dll|jar|deb)\b"
        r"|\b(?:curl|wget) .{0,60}(?:gist\.github|pastebin\.com|bit\.ly/|tinyurl\.com)",
        "Get my build from https://mega.nz/file/abc",
    ),
    Hazard(
        UNTRUSTED_DOWNLOAD_WARNING,
        "ppa: fork",
        r"\badd-apt-repository (?:-y )?ppa:|\b(?:install|use|try|download) (?:from )?my fork\b",
        "sudo add-apt-repository ppa:someone/tools",
    ),
)

# Matches the text just before an action that the author advises against: "do not run …".
_NEGATION_PREFIX_PATTERN = re.compile(
    r"\b(?:do not|don['’]t|never|no need to|without) (?:(?:run|use|do|using) )?`?(?:sudo )?$"
)
_NEGATION_LOOKBEHIND_CHARS = 30


def build_caution(text: str) -> str | None:
    """Return one warning sentence for each kind of harm that following `text` can cause, or None."""
    lowercase_text = text.lower()
    warnings = dict.fromkeys(
        hazard.warning for hazard in HAZARDS if _recommends_hazard(lowercase_text, hazard)
    )
    return " ".join(warnings) or None


def add_cautions(entry: Entry) -> Entry:
    """Return a copy of `entry` with a caution on each harmful step. Existing cautions are kept."""
    return replace(entry, problems=tuple(_add_problem_cautions(problem) for problem in entry.problems))


def _recommends_hazard(lowercase_text: str, hazard: Hazard) -> bool:
    """Return whether `lowercase_text` has a match for `hazard` that is not negated."""
    if not any(keyword in lowercase_text for keyword in hazard.keywords.split()):
        return False
    for match in re.finditer(hazard.pattern, lowercase_text):
        prefix = lowercase_text[max(0, match.start() - _NEGATION_LOOKBEHIND_CHARS) : match.start()]
        if not _NEGATION_PREFIX_PATTERN.search(prefix):
            return True
    return False


def _add_problem_cautions(problem: Problem) -> Problem:
    """Return a copy of `problem` with cautions on the steps of its main and alternative remedies."""
    resolution = problem.resolution
    steps = _add_step_cautions(resolution.steps)
    alternatives = tuple(
        replace(remedy, steps=_add_step_cautions(remedy.steps)) for remedy in resolution.alternatives
    )
    return replace(problem, resolution=replace(resolution, steps=steps, alternatives=alternatives))


def _add_step_cautions(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    return tuple(replace(step, caution=step.caution or build_caution(step.text)) for step in steps)
