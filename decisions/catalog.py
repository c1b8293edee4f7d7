"""Released names. They now live in `decisions.limits` and `decisions.sources`."""

from decisions.limits import *  # noqa: F403
from decisions.sources import *  # noqa: F403
from decisions.sources import Source as Source

BUILTIN = Source.BUILTIN.entry
TYPESAFE = Source.TYPESAFE.entry
OPENROUTER = Source.OPENROUTER.entry
SELF_HOSTED = Source.SELF_HOSTED.entry
