"""The policy for how much chat history the target of a handoff receives."""

from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

from hookflash.graph.errors import AuthorError

HistoryMode = Literal["full", "auto", "summary_only", "none", "last_n"]


@dataclass(frozen=True)
class History:
    mode: HistoryMode = "full"
    count: int = 5
    """Messages kept by `last_n`, and by `auto` when the route has no summary."""

    FULL: ClassVar["History"]
    AUTO: ClassVar["History"]
    SUMMARY_ONLY: ClassVar["History"]
    NONE: ClassVar["History"]

    def __post_init__(self) -> None:
        if self.mode not in get_args(HistoryMode) or self.count < 1:
            raise AuthorError(
                f"history {self.mode!r} with count {self.count} is not valid; "
                "use full, auto, summary_only, none, or History.last(n) with n of 1 or more"
            )

    @classmethod
    def last(cls, count: int) -> "History":
        return cls("last_n", count)

    @classmethod
    def of(cls, policy: "History | HistoryMode") -> "History":
        return policy if isinstance(policy, History) else cls(policy)


History.FULL = History("full")
History.AUTO = History("auto")
History.SUMMARY_ONLY = History("summary_only")
History.NONE = History("none")
