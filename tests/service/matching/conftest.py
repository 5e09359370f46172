from tests.support.ranking_corpus import build_index  # noqa: F401
