from tests.support.application_fixtures import (  # noqa: F401
    application,
    corpus_directory,
    create_replica,
    editable_corpus_directory,
)
