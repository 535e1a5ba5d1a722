"""Phone calls over SIP, on the baresip stack."""

from importlib.util import find_spec

from hookflash.graph.errors import AuthorError

if find_spec("baresip") is None:
    raise AuthorError("SIP needs the sip extra: pip install 'hookflash[sip]'")
