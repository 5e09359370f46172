"""Processes the posts of a thread in order, linking each reported success or failure to a fix candidate."""

import re
from dataclasses import replace
from itertools import dropwhile, islice

from kb.entries import Entry
from kb.threads.confirmations import (
    attributes_success_to,
    describes_remedy,
    find_success_segments,
    has_actionable_detail,
    is_self_contained,
    is_success_retracted,
    starts_with_confirmation,
)
from kb.threads.fix_candidates import (
    FixCandidate,
    confirms_candidate,
    extract_fix_candidate,
    find_content_segments,
    find_implied_success,
)
from kb.threads.posts import Post
from kb.threads.reply_targets import ReplyTargetResolver
from kb.threads.stems import StemOverlap

# A reply refers to a recent candidate. The limit also keeps the running time linear in the number of posts.
_MAX_RECENT_CANDIDATES = 12
# The number of the owner's posts, from the best candidate on, that are checked for a weak confirmation.
_MAX_CONFIRMATION_POSTS = 2
# A success report with more content segments than this may describe a different remedy.
_MAX_SHORT_REPORT_SEGMENTS = 3
_MAX_FAILURE_SEGMENTS = 5
# The number of shared stems at which a failure report is linked to a candidate without other evidence.
_FAILURE_OVERLAP_THRESHOLD = 2
# The score at which a success report and a candidate are considered to describe the same remedy.
_SAME_REMEDY_THRESHOLD = 3

_RESOLUTION_KEYWORD = re.compile(
    r"\b(?:worked|solve[ds]?|fix(?:ed|es)?|resolve[ds]?|gone|helped|trick|away)\b"
)
_UPGRADE_MENTION = re.compile(
    r"\b(?:upgrad|updat|latest|release|new version|the fix|master|main\b|nightly|branch|patch)"
    r"|^(?!.*downgrad).*VERSION"
)
_ALL_FAILED_PHRASE = re.compile(r"\b(?:tried (?:both|all|everything)|neither|none of)\b")
_ATTEMPT_KEYWORD = re.compile(r"\b(?:[Tt]ried|workaround|suggest|above)")


class ThreadAnalysis:
    """The fix candidates in a sequence of posts about one problem, with their confirmations and failures."""

    def __init__(self, entry: Entry, posts: list[Post], owner: str | None = None) -> None:
        """Analyze `posts`, which are replies in the thread `entry`.

        `owner` is the name of the user whose problem the posts discuss. None means the thread's reporter.
        """
        self.posts = posts
        self.fix_candidates: list[FixCandidate] = []
        self.staff_authors: set[str | None] = set()
        self._entry = entry
        self._owner = owner
        self._affected_authors: set[str | None] = set()
        self._overlap = StemOverlap()
        self._targets = ReplyTargetResolver(self._overlap)
        for post in posts:
            self._process_post(post)
            self._targets.add_post(post)

    def is_by_owner(self, post: Post) -> bool:
        """Return whether `post` was written by the user whose problem is being analyzed."""
        return post.author == self._owner if self._owner else post.is_by_reporter

    def add_weak_confirmation(self, candidate: FixCandidate) -> None:
        """Confirm `candidate` if one of the owner's next posts suggests success.

        Call this only for the top-ranked candidate, for which weaker wording is sufficient evidence.
        """
        if candidate.post not in self.posts:
            return
        other_confirmations = {
            post for other in self.fix_candidates if other is not candidate for post in other.confirmed_by
        }
        owner_posts = filter(self.is_by_owner, self.posts[self.posts.index(candidate.post) :])
        for post in islice(owner_posts, _MAX_CONFIRMATION_POSTS):
            if post in other_confirmations or post.has_any_cue("failed", "reopened"):
                return
            if confirms_candidate(post, candidate):
                candidate.confirmed_by.append(post)
                return

    def find_off_topic_posts(self) -> set[Post]:
        """Return the posts after the owner's confirmation that name no fix. Most concern other problems."""
        confirmed_candidates = [
            candidate
            for candidate in self.fix_candidates
            if candidate.confirmed_by and not candidate.has_failed
        ]
        owner_confirmations = {
            post
            for candidate in confirmed_candidates
            for post in candidate.confirmed_by
            if self.is_by_owner(post)
        }
        later_posts = list(dropwhile(lambda post: post not in owner_confirmations, self.posts))[1:]
        off_topic_posts = {
            post for post in later_posts if not post.has_any_cue("remedy", "fixed", "implicit_fix", "pending")
        }
        return off_topic_posts.difference(candidate.post for candidate in confirmed_candidates)

    def _process_post(self, post: Post) -> None:
        """Record the failure, the success and the new fix candidate that `post` contains, if any."""
        self._classify_author(post)
        worked_indexes = post.find_segments("worked")
        failed_indexes = post.find_segments("failed", "reopened")
        if not worked_indexes and (self.is_by_owner(post) or post.author in self._affected_authors):
            worked_indexes = find_implied_success(post, self._find_open_candidates(post))
        is_success = (
            bool(worked_indexes)
            and self._is_author_affected(post)
            and not is_success_retracted(post, worked_indexes, failed_indexes)
        )
        if failed_indexes and not (is_success and failed_indexes[0] >= worked_indexes[-1]):
            self._record_failure(post, failed_indexes, is_partial=is_success)
        if is_success and self._record_success(post, worked_indexes, failed_indexes):
            return
        self._record_candidate(post, failed_indexes)

    def _classify_author(self, post: Post) -> None:
        """Record the author of `post` as staff or as an affected user, if the post shows either."""
        author = post.author
        is_triaging = (
            "request" in post.cues and "affected" not in post.cues and author not in self._affected_authors
        )
        if post.comment.role == "maintainer" or "staff" in post.cues or (author and is_triaging):
            self.staff_authors.add(author)
        if author and "affected" in post.cues and author not in self.staff_authors:
            self._affected_authors.add(author)

    def _is_author_affected(self, post: Post) -> bool:
        """Return whether the author of `post` had the problem.

        From any other author, "works for me" means that the problem could not be reproduced.
        """
        if self.is_by_owner(post) or post.author in self._affected_authors:
            return True
        if post.author in self.staff_authors or "fixed" in post.cues:
            return False
        if "thanks" in post.cues and self.fix_candidates:
            return True
        return "first_person" in post.cues and any(
            _RESOLUTION_KEYWORD.search(post.segments[index].normalized_text)
            for index in post.find_segments("worked")
        )

    def _record_candidate(self, post: Post, failed_indexes: list[int]) -> None:
        """Add the fix that `post` proposes outside the segments at `failed_indexes`, if there is one."""
        candidate = None
        if "reopened" not in post.cues:
            candidate = extract_fix_candidate(post, failed_indexes, self.is_by_owner(post))
        if post.comment.accepted:
            # Marking an answer as accepted is a confirmation, whatever its wording.
            indexes = candidate.segment_indexes if candidate else find_content_segments(post)
            if indexes:
                candidate = replace(candidate or FixCandidate(post, "advice", indexes), confirmed_by=[post])
        if candidate:
            self.fix_candidates.append(candidate)

    def _record_success(self, post: Post, worked_indexes: list[int], failed_indexes: list[int]) -> bool:
        """Attribute the success that `post` reports at `worked_indexes` to an existing or new candidate.

        Return False if `post` describes no remedy and refers to no earlier one.
        """
        success_indexes = find_success_segments(post, worked_indexes, failed_indexes)
        has_remedy = describes_remedy(post, success_indexes)
        is_confirmation = starts_with_confirmation(post, worked_indexes) and self._targets.has_posts()
        has_independent_remedy = has_remedy and not is_confirmation
        self_fix = FixCandidate(post, "self_fix", success_indexes, "worked", confirmed_by=[post])
        target = self._find_success_target(post)
        if target and not has_independent_remedy and self._is_about_other_remedy(post, target):
            self_fix.segment_indexes = find_content_segments(post) or success_indexes
            self.fix_candidates.append(self_fix)
        elif target and (not has_independent_remedy or self._is_same_remedy(post, success_indexes, target)):
            target.confirmed_by.append(post)
            target.has_failed = False
            if (
                has_remedy
                and target.kind != "change"
                and target.confirmation_details is None
                and has_actionable_detail(post, success_indexes[0], success_indexes[-1])
            ):
                target.confirmation_details = self_fix
        elif has_independent_remedy:
            self.fix_candidates.append(self_fix)
        elif advice := self._infer_confirmed_advice(post, worked_indexes):
            self.fix_candidates.append(advice)
        elif has_remedy or is_self_contained(post, worked_indexes):
            self.fix_candidates.append(self_fix)
        else:
            return False
        return True

    def _find_success_target(self, post: Post) -> FixCandidate | None:
        """Return the existing candidate to which the success reported in `post` refers, or None."""
        target = self._targets.select_candidate(post, self._find_open_candidates(post))
        if target and self._is_already_answered(post, target):
            # A more recent reply with actionable detail is the likelier subject.
            reply = self._find_unclassified_reply(post)
            if reply and "request" not in reply.cues and has_actionable_detail(reply):
                return None
        return target

    def _infer_confirmed_advice(self, post: Post, worked_indexes: list[int]) -> FixCandidate | None:
        """Return a confirmed candidate for the reply to which `post` attributes its success, or None.

        The phrase tables miss some advice, but "that worked" shows that the preceding reply was advice.
        """
        reply = self._find_unclassified_reply(post)
        if reply is None:
            return None
        content_indexes = find_content_segments(reply)
        if not content_indexes or not attributes_success_to(post, worked_indexes, reply):
            return None
        return FixCandidate(reply, "advice", content_indexes, confirmed_by=[post])

    def _is_already_answered(self, post: Post, candidate: FixCandidate) -> bool:
        """Return whether the author of `post` replied to `candidate` before and does not refer to it now."""
        has_replied = self._targets.has_author_posted_since(post, candidate.post)
        return has_replied and not post.refers_to_post(candidate.post)

    def _is_about_other_remedy(self, post: Post, candidate: FixCandidate) -> bool:
        """Return whether `post` is a long success report by an author who already answered `candidate`."""
        is_long = len(find_content_segments(post)) > _MAX_SHORT_REPORT_SEGMENTS
        return is_long and candidate.kind != "change" and self._is_already_answered(post, candidate)

    def _is_same_remedy(self, post: Post, success_indexes: list[int], candidate: FixCandidate) -> bool:
        """Return whether the segments of `post` at `success_indexes` describe the remedy in `candidate`."""
        if candidate.kind == "change":
            return any(
                _UPGRADE_MENTION.search(post.segments[index].normalized_text) for index in success_indexes
            )
        if candidate.kind == "explanation":
            return False
        score = self._overlap.count_in_segments(post, success_indexes, candidate.post)
        if "thanks" in post.cues:
            score += 1
        if candidate.is_definite:
            score += 1
        return score >= _SAME_REMEDY_THRESHOLD

    def _record_failure(self, post: Post, failed_indexes: list[int], is_partial: bool) -> None:
        """Mark the candidates to which the segments of `post` at `failed_indexes` refer as failed.

        `is_partial` is whether `post` also reports a success.
        """
        if "reopened" in post.cues:
            for candidate in self.fix_candidates[-_MAX_RECENT_CANDIDATES:]:
                if candidate.kind == "change" or candidate.confirmed_by:
                    candidate.has_failed = True
            return
        if self.is_by_owner(post) and not is_partial:
            self._record_attempted_advice(post, failed_indexes)
        open_candidates = self._find_open_candidates(post)
        testable_candidates = [candidate for candidate in open_candidates if candidate.is_testable]
        target = self._targets.select_candidate(post, testable_candidates)
        if target is None:
            return
        shared_stem_count = self._overlap.count_in_segments(post, failed_indexes, target.post)
        if is_partial and not shared_stem_count:
            return
        if self.is_by_owner(post):
            # The owner's first reply after advice refers to that advice, even without mentioning it.
            is_first_reply = not self._targets.has_author_posted_since(post, target.post)
            if (
                is_first_reply
                or target.confirmed_by
                or post.refers_to_post(target.post)
                or shared_stem_count >= _FAILURE_OVERLAP_THRESHOLD
                or target.kind == "change"
            ):
                is_unrelated_error = not shared_stem_count and "new_error" in post.cues
                target.has_failed = not (target.confirmed_by and is_unrelated_error)
        elif target.kind == "change":
            # On a closed thread, another user's "I still see this" often describes a different problem.
            target.has_failed = not target.confirmed_by and self._entry.state != "closed"
        elif post.refers_to_post(target.post) or (shared_stem_count and _ATTEMPT_KEYWORD.search(post.text)):
            # The fix may still be correct for the owner, so a confirmation overrides another user's failure.
            target.has_failed = not target.confirmed_by

    def _record_attempted_advice(self, post: Post, failed_indexes: list[int]) -> None:
        """Infer which advice the owner tried from the failure that `post` reports at `failed_indexes`.

        A reply that the owner tried was advice, whatever its wording. A phrase such as "none of these
        worked" marks all open, unconfirmed advice as failed.
        """
        reply = self._find_unclassified_reply(post)
        if reply and "request" not in reply.cues and _ATTEMPT_KEYWORD.search(post.text):
            content_indexes = find_content_segments(reply)
            if content_indexes and self._overlap.count_in_post(post, reply) > 0:
                self.fix_candidates.append(FixCandidate(reply, "advice", content_indexes))
        if _ALL_FAILED_PHRASE.search(post.join_normalized_text(failed_indexes[:_MAX_FAILURE_SEGMENTS])):
            for candidate in self._find_open_candidates(post):
                if candidate.kind == "advice" and not candidate.confirmed_by:
                    candidate.has_failed = True

    def _find_unclassified_reply(self, post: Post) -> Post | None:
        """Return the reply that `post` answers, if it is by another non-owner and has no candidate yet."""
        reply = self._targets.find_parent_post(post)
        if reply is None or self.is_by_owner(reply) or reply.author == post.author:
            return None
        if any(candidate.post is reply for candidate in self.fix_candidates[-_MAX_RECENT_CANDIDATES:]):
            return None
        return reply

    def _find_open_candidates(self, post: Post) -> list[FixCandidate]:
        """Return the recent candidates by other authors that have not failed, or that `post` quotes."""
        return [
            candidate
            for candidate in self.fix_candidates[-_MAX_RECENT_CANDIDATES:]
            if (candidate.post.author != post.author or not post.author)
            and (not candidate.has_failed or post.quotes_post(candidate.post))
        ]
