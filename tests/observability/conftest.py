from tests.support.store_fixtures import each_database, recorder, store  # noqa: F401
