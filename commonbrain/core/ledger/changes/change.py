"""A change, and the operations in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.db.database import Conn
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.ledger.rules.events import Importance
from commonbrain.core.ledger.rules.outcome import Outcome
from commonbrain.core.notes.rules import markdown
from commonbrain.core.rules.refusal import Refusal


class Op(BaseModel):
    """One step of a change, declared as `class MoveNote(Op, stored_as="MoveNote")`.

    Recorded changes and waiting proposals keep its stored name and fields, so those are a format.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    named: ClassVar[dict[str, type["Op"]]] = {}
    stored_name: ClassVar[str]
    # Fields that hold a credential on purpose, and are not scanned for one.
    credentials: ClassVar[set[str]] = set()
    # Whether `apply` answers a repeat itself. If so, one with no retry key is not taken for a retry.
    knows_repeats: ClassVar[bool] = False

    def __init_subclass__(cls, stored_as: str | None = None, **options: Any) -> None:
        """Registers the op under the name by which it is stored. An op with an `apply` must have one, and its own."""
        super().__init_subclass__(**options)
        if stored_as is None:
            if cls.apply is not Op.apply:
                raise TypeError(f"{cls.__name__} needs a stored_as name")
            return
        if stored_as in Op.named:
            raise TypeError(f"Two operations are stored as {stored_as}")
        cls.stored_name = stored_as
        Op.named[stored_as] = cls

    @property
    def aim(self) -> str:
        """Names what this acts on, as far as the request alone tells."""
        return self.stored_name

    @property
    def part(self) -> str:
        """Names what this writes within its aim. Writes to different parts do not affect each other."""
        return ""

    @property
    def adds(self) -> bool:
        """Tells whether doing this twice adds the same text twice, whatever happened in between."""
        return False

    @property
    def is_small(self) -> bool:
        """Tells whether this is quick to check and record, and neither acts `at_once` nor notifies anyone."""
        return False

    @property
    def baseless(self) -> bool:
        """Tells whether this overwrites nothing, so that its proposal outlasts other edits."""
        return self.adds

    @property
    def decides(self) -> str | None:
        """Gives the id of the proposal whose workflow applies this, if it is a decision."""
        return None

    @property
    def new_markdown(self) -> str:
        """Gives the Markdown that this brings in. Operations keep it in a field named `text`."""
        return getattr(self, "text", None) or ""

    def check(self) -> None:
        """Refuses what the request alone rules out. Runs before it is recorded, with no lock held."""
        markdown.check(self.new_markdown)

    def authorise(self, access: Access) -> None:
        """Refuses what the policy alone rules out. Runs on recording, and again on applying."""

    def at_once(self, conn: Conn, caller: Caller, change_id: str) -> None:
        """Does what cannot wait for the change to apply, in the transaction that records it."""

    def apply(self, pending: PendingChange) -> Mapping[str, object]:
        """Makes the change on `pending`, or raises a refusal. Gives the fields of the answer."""
        raise TypeError(f"{type(self).__name__} is not a concrete operation")

    def frozen(self, pending: PendingChange) -> "Op":
        """Gives the operation as a proposal keeps it: with a copy of any text that it points to."""
        return self

    def edited(self, text: str) -> "Op":
        """Gives the operation with an approver's text in place of its author's."""
        raise Refusal("INVALID", "This proposal has no text to edit. Approve it as it is, or reject it.")


class AdminOp(Op):
    """An operation that only a person who is an admin may send."""

    def authorise(self, access: Access) -> None:
        if not access.manages:
            raise Refusal("FORBIDDEN", "Only a person who is an admin can do this.")


@dataclass(frozen=True)
class Change:
    """Applies whole or not at all. With no `summary`, its operations describe themselves."""

    ops: list[Op]
    summary: str = ""
    importance: Importance = "normal"
    subagent: str = ""

    def dump(self) -> dict[str, Any]:
        """Gives the stored form."""
        ops = [[op.stored_name, op.model_dump(mode="json")] for op in self.ops]
        return {**vars(self), "ops": ops}

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Change":
        ops = [Op.named[name].model_validate(values) for name, values in stored["ops"]]
        return cls(**{**stored, "ops": ops})

    @property
    def is_small(self) -> bool:
        return len(self.ops) == 1 and self.ops[0].is_small

    def run(self, pending: PendingChange) -> None:
        """Applies the operations to `pending`, which holds their effects until it is stored."""
        pending.event.importance = self.importance
        if self.subagent:
            pending.event.erasable_text["subagent"] = self.subagent
        if self.summary:
            pending.event.erasable_text["summary"] = self.summary
        outcomes = []
        for op in self.ops:
            op.authorise(pending.access)
            pending.outcome = Outcome({})
            pending.outcome.answer = dict(op.apply(pending))
            outcomes.append(pending.outcome)
        if len(outcomes) > 1:
            pending.outcome = Outcome({}, parts=outcomes)
