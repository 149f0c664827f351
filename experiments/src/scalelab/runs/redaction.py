"""Records get shared, so credentials are kept out of them."""

import re
from pathlib import Path

_URL_USER = re.compile(r"""(?<=://)[^/\s"'\\]+@""")
_URL_TOKEN = re.compile(r"""(?i)([?&][\w-]*(?:token|key|secret|password|signature)=)[^&\s"'\\]+""")


def redact(text: str) -> str:
    """Mask the user, password and tokens of every URL."""
    return _URL_TOKEN.sub(r"\1****", _URL_USER.sub("****@", text))


def holds_credentials(path: Path) -> bool:
    """Whether this is one of the files in which Kedro and dotenv keep secrets."""
    return path.name.startswith(("credentials", ".env")) or path.parent.name == "credentials"
