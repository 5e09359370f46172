"""Determines which earlier post or fix candidate a reply refers to."""

from kb.threads.fix_candidates import FixCandidate
from kb.threads.posts import Post
from kb.threads.stems import StemOverlap

# A reply refers to a recent post. The limit also keeps the running time linear in the number of posts.
_MAX_RECENT_POSTS = 13

# The terms of the score by which `select_candidate` ranks candidates.
_QUOTE_WEIGHT = 4
_REFERENCE_WEIGHT = 3
_ALREADY_ANSWERED_PENALTY = 2
_SHARED_STEM_WEIGHT = 0.7
_MAX_SHARED_STEMS = 5
_RECENCY_WEIGHT = 0.8
_DEFINITE_WEIGHT = 0.7


class ReplyTargetResolver:
    """A sliding window over the posts of a thread, against which the next post is resolved."""

    def __init__(self, overlap: StemOverlap) -> None:
        self._overlap = overlap
        self._recent_posts: list[Post] = []

    def add_post(self, post: Post) -> None:
        """Append `post` to the window, and evict the oldest post if the window is full."""
        self._recent_posts.append(post)
        if len(self._recent_posts) > _MAX_RECENT_POSTS:
            del self._recent_posts[0]

    def has_posts(self) -> bool:
        """Return whether any post has been added."""
        return bool(self._recent_posts)

    def find_parent_post(self, post: Post) -> Post | None:
        """Return the latest post that `post` quotes, otherwise the previous post, otherwise None."""
        for earlier_post in reversed(self._recent_posts):
            if post.quotes_post(earlier_post):
                return earlier_post
        return self._recent_posts[-1] if self._recent_posts else None

    def has_author_posted_since(self, post: Post, earlier_post: Post) -> bool:
        """Return whether the author of `post` wrote a post in the window after `earlier_post`."""
        later_posts = self._recent_posts
        if earlier_post in later_posts:
            later_posts = later_posts[later_posts.index(earlier_post) + 1 :]
        return any(later_post.author == post.author for later_post in later_posts)

    def select_candidate(self, post: Post, fix_candidates: list[FixCandidate]) -> FixCandidate | None:
        """Return the one of `fix_candidates`, given oldest first, to which `post` most likely refers."""
        if not fix_candidates:
            return None
        if len(fix_candidates) == 1:
            return fix_candidates[0]
        scores = [
            self._score_candidate(post, candidate, index) for index, candidate in enumerate(fix_candidates)
        ]
        return fix_candidates[scores.index(max(scores))]

    def _score_candidate(self, post: Post, candidate: FixCandidate, index: int) -> float:
        """Return how strongly `post` refers to `candidate`. A greater `index` is a more recent candidate."""
        score = 0.0
        if post.quotes_post(candidate.post):
            score += _QUOTE_WEIGHT
        if post.refers_to_post(candidate.post):
            score += _REFERENCE_WEIGHT
        if self.has_author_posted_since(post, candidate.post):
            score -= _ALREADY_ANSWERED_PENALTY
        shared_stem_count = self._overlap.count_in_post(post, candidate.post)
        score += _SHARED_STEM_WEIGHT * min(shared_stem_count, _MAX_SHARED_STEMS)
        score += _RECENCY_WEIGHT * index
        if candidate.is_definite:
            score += _DEFINITE_WEIGHT
        return score
