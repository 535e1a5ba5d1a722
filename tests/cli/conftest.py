from tests.support.store_fixtures import recorder, store  # noqa: F401
from tests.support.web_fixtures import http, place_call  # noqa: F401
