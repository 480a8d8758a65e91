"""Choosing a project's language model."""

from typing import ClassVar

from brain.changes.model import AdminOp
from brain.changes.work import Work
from brain.rules.refusal import Result


class RemoveModel(AdminOp):
    @property
    def aim(self) -> str:
        return "language model"

    def apply(self, work: Work) -> Result:
        work.later("DELETE FROM language_models WHERE project_id = %s", [work.project])
        work.tell_admins("Removed the project's language model", "language model")
        return {"removed": True}


class SetModel(RemoveModel):
    provider: str
    model: str
    base_url: str
    effort: str
    region: str
    local: bool
    api_key: str
    tokens_per_run: int | None

    credentials: ClassVar[set[str]] = {"api_key"}

    def apply(self, work: Work) -> Result:
        name = self.model or "one yet to be named"
        work.tell_admins(f"The language model is now {name}, from {self.provider}", "language model")
        super().apply(work)
        work.later(
            """INSERT INTO language_models
                   (project_id, provider, model, base_url, effort, region, local, api_key, tokens_per_run)
               VALUES (%(project)s, %(provider)s, %(model)s, %(base_url)s, %(effort)s, %(region)s, %(local)s,
                       %(api_key)s, %(tokens_per_run)s)""",
            self.model_dump() | {"project": work.project},
        )
        return self.model_dump(exclude=self.credentials)
