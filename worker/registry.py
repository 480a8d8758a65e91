"""Lists the workflows and activities of the background queue. Add a new one here."""

from collections.abc import Callable

from activities.analysis import Analysing
from activities.approval import Approving
from activities.assistance import Assisting
from activities.backup import BackingUp
from activities.delivery import Notifying
from activities.doctor import Examining
from activities.document import Documents
from activities.due import DueTasks
from activities.embedding import Embedding as EmbeddingSteps
from activities.judging import Judges
from activities.mailing import Mailer
from activities.projections import Deriving
from activities.reconcile import Reconciling
from activities.remote import Mirroring
from activities.review import Reviewing
from activities.run_control import Running
from activities.runtime import Runtime
from activities.source import Syncing
from activities.write import Writing
from workflows.analysis import Analysis
from workflows.approval import Approval
from workflows.assistance import Assistance
from workflows.backup import Backup
from workflows.delivery import Delivery
from workflows.doctor import Doctor
from workflows.document import Document
from workflows.due import Due
from workflows.embedding import Embedding
from workflows.judging import Judging
from workflows.mailing import Mailing, Summaries
from workflows.projections import Comparison, Rebuild
from workflows.pulse import Pulse
from workflows.reconcile import Reconcile
from workflows.remote import Remote
from workflows.review import Review
from workflows.source import Source
from workflows.write import Write


def all_workflows() -> list[type]:
    return [
        Analysis,
        Approval,
        Assistance,
        Backup,
        Comparison,
        Delivery,
        Doctor,
        Document,
        Due,
        Embedding,
        Judging,
        Mailing,
        Pulse,
        Rebuild,
        Reconcile,
        Remote,
        Review,
        Source,
        Summaries,
        Write,
    ]


def all_activities(runtime: Runtime) -> list[Callable[..., object]]:
    analysing, documents = Analysing(runtime), Documents(runtime)
    reconciling, writing = Reconciling(runtime), Writing(runtime)
    return [
        analysing.fetch_repository,
        analysing.publish_extracted,
        analysing.interpret_file,
        analysing.publish_interpreted,
        Approving(runtime).review_proposal,
        Assisting(runtime).ask_model,
        BackingUp(runtime).write_backup,
        Deriving(runtime).compare_projections,
        Deriving(runtime).rebuild_projections,
        Notifying(runtime).deliver,
        Examining(runtime).examine,
        documents.extract_text,
        documents.index_document,
        documents.sweep_passages,
        DueTasks(runtime).review_task,
        EmbeddingSteps(runtime).embed_lane,
        EmbeddingSteps(runtime).embed_passages,
        Judges(runtime).judge_pairs,
        Mailer(runtime).send_mail,
        Mailer(runtime).note_mail,
        Mailer(runtime).queue_summaries,
        reconciling.finish_writes,
        reconciling.restart_jobs,
        Mirroring(runtime).mirror_remote,
        Reviewing(runtime).review_changes,
        Running(runtime).end_run,
        Syncing(runtime).sync_source,
        writing.commit_changes,
        writing.start_jobs,
    ]
