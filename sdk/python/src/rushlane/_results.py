"""The results of a claim, a transfer or a take."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, Generic, NoReturn, TypeAlias, TypeVar, final

from ._replies import Failure, Reply, Success
from .models import Claim, Problem, Take, Transfer

T = TypeVar("T")
Record = TypeVar("Record", bound=Claim | Transfer | Take)

# The server stores a transfer that it refuses with one of these.
_STORED_CODES = ("account_closed", "account_frozen", "ceiling_exceeded", "insufficient_funds")
_ENDED_STATES = ("released", "expired")
_DEFERRED_STATES = ("waiting", "entered")
# A claim or a transfer in one of these states has won. A newer server may have states that mean otherwise.
_WON_STATES = ("held", "confirmed", "refunded")


class _NotBoolean:
    __slots__ = ()

    def __bool__(self) -> NoReturn:
        raise TypeError("a result is neither true nor false: match it against Won and the other results")


@final
@dataclass(frozen=True)
class Won(_NotBoolean, Generic[T]):
    """The write is durable. `replayed` is true if an earlier attempt with this id made it."""

    value: T
    replayed: bool


@final
@dataclass(frozen=True)
class Deferred(_NotBoolean):
    """The claim is waiting or entered in a draw. It has no units, but may get them later.

    The event `claim.held` or `claim.confirmed` says when it does.
    """

    claim: Claim
    replayed: bool


@final
@dataclass(frozen=True)
class Refused(_NotBoolean):
    """The buyer did not get it. `code` says why, such as `sold_out`."""

    code: str
    problem: Problem


@final
@dataclass(frozen=True)
class Unknown(_NotBoolean, Generic[T]):
    """An attempt may have won, or may still win. Do not tell the buyer that they have lost.

    `reason` and `problem` describe the last thing that went wrong.
    """

    reason: str
    problem: Problem | None
    _settle: Callable[[float | None], T] = field(repr=False, compare=False, kw_only=True)

    def settle(self, *, deadline: float | None = None) -> T:
        """Sends the request again and, if it is refused, releases its id to make that final.

        The result is unknown again if either step fails. Await it if the client is an `AsyncClient`.
        """
        return self._settle(deadline)


Result: TypeAlias = Won[T] | Refused | Unknown["Result[T]"]
AsyncResult: TypeAlias = Won[T] | Refused | Unknown[Coroutine[Any, Any, "AsyncResult[T]"]]
ClaimResult: TypeAlias = Won[Claim] | Deferred | Refused | Unknown["ClaimResult"]
AsyncClaimResult: TypeAlias = (
    Won[Claim] | Deferred | Refused | Unknown[Coroutine[Any, Any, "AsyncClaimResult"]]
)


def final_result(reply: Reply[Record], *, in_doubt: bool) -> Won[Record] | Deferred | Refused | Failure:
    """Returns the failure itself if it is an error, or a refusal that doubt leaves open.

    A state that this version does not know is a failure in doubt.
    """
    if isinstance(reply, Success):
        record, replayed = reply.value, reply.status == 200
        if isinstance(record, Claim | Transfer) and record.state in _ENDED_STATES:
            detail = f"{record.id!r} is {record.state}"
            return Refused(record.state, Problem(409, "Conflict", record.state, detail, state=record.state))
        if isinstance(record, Claim) and record.state in _DEFERRED_STATES:
            return Deferred(record, replayed)
        if isinstance(record, Claim | Transfer) and record.state not in _WON_STATES:
            detail = f"this version of the SDK does not know the state {record.state}"
            problem = Problem(reply.status, "Unknown state", "unknown_state", detail, state=record.state)
            return Failure(problem.code, detail, problem, in_doubt=True)
        return Won(reply.value, replayed)
    refused = refusal(reply)
    if refused is None:
        return reply
    is_stored = refused.code in _STORED_CODES or refused.problem.state in _ENDED_STATES
    return refused if is_stored or not (in_doubt or reply.in_doubt) else reply


def refusal(failure: Failure) -> Refused | None:
    problem = failure.problem
    return Refused(problem.code, problem) if problem and problem.status in (409, 412) else None


def rejection(failure: Failure) -> Refused | None:
    """An error that every attempt would get. Settling counts it as a refusal, or it would never end."""
    problem = failure.problem
    return Refused(problem.code, problem) if problem and problem.status in (400, 404, 413, 422) else None
