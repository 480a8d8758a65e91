"""Joins the features to the core. Each process that reads or writes a project calls `install` as it starts."""

# Importing an operation's module is what lets a recorded change be read back, so each is listed here.
# ruff: noqa: F401

import commonbrain.analysis.changes.generated
import commonbrain.analysis.changes.repositories
import commonbrain.approvals.changes.deciding
import commonbrain.approvals.changes.mails
import commonbrain.approvals.changes.sharing
import commonbrain.approvals.changes.webhooks
import commonbrain.assistant.changes.descriptions
import commonbrain.assistant.changes.suggestions
import commonbrain.core.access.changes.connections
import commonbrain.core.access.changes.grants
import commonbrain.core.access.changes.keys
import commonbrain.core.access.changes.people
import commonbrain.core.access.changes.stolen_keys
import commonbrain.core.access.changes.teams
import commonbrain.core.ledger.changes.activity
import commonbrain.core.ledger.changes.projects
import commonbrain.core.notes.changes.folders
import commonbrain.core.notes.changes.sections
import commonbrain.core.notes.changes.whole_notes
import commonbrain.corrections.changes.addresses
import commonbrain.corrections.changes.erasure
import commonbrain.corrections.changes.undo
import commonbrain.corrections.changes.versions
import commonbrain.documents.changes.documents
import commonbrain.documents.changes.publishing
import commonbrain.facts.changes.bundles
import commonbrain.facts.changes.facts
import commonbrain.facts.changes.manifests
import commonbrain.imports.changes.brainkit
import commonbrain.imports.changes.computer_brain_agents
import commonbrain.imports.changes.computer_brain_files
import commonbrain.imports.changes.own_export
import commonbrain.imports.changes.owners
import commonbrain.joining.changes.inviting
import commonbrain.joining.changes.single_sign_on
import commonbrain.joining.changes.ways_in
import commonbrain.links.changes
import commonbrain.memories.changes.importing
import commonbrain.memories.changes.remembering
import commonbrain.mirrors.changes.notes
import commonbrain.mirrors.changes.sources
import commonbrain.models.changes
import commonbrain.receipts.changes
import commonbrain.review.changes.settling
import commonbrain.sources.changes.intake
import commonbrain.sources.changes.schema
import commonbrain.upkeep.changes
import commonbrain.vaults.changes.importing
import commonbrain.vaults.changes.merging
import commonbrain.vaults.changes.remotes
import commonbrain.work.changes
from commonbrain.approvals.changes import ending, proposing
from commonbrain.core.access.changes import grants
from commonbrain.core.ledger.changes import appending, commit
from commonbrain.core.ledger.store import ledger
from commonbrain.core.ledger.views import marks
from commonbrain.core.notes.changes import whole_notes
from commonbrain.core.notes.views import reading
from commonbrain.documents.changes import documents, reindexing
from commonbrain.facts.changes import labels
from commonbrain.facts.views import facts
from commonbrain.links import store as link_store
from commonbrain.links.views import replacements
from commonbrain.memories.views import rejected
from commonbrain.review.views.search_marks import stale_marks
from commonbrain.search.store import index
from commonbrain.search.views import marks as search_marks
from commonbrain.vaults.changes import remote_warning


def install() -> None:
    """Fills every hook of the core."""
    ledger.PROJECTIONS.fill(index, link_store)
    commit.GATES.fill(proposing.hold_if_needed)
    commit.WARNINGS.fill(labels.warning, remote_warning.warning)
    appending.FOLLOW_UPS.fill(labels.follow_sources, reindexing.index_later)
    grants.SPACE_GRANT_SET.fill(ending.end_offers)
    whole_notes.VERSION_CHECKS.fill(documents.check_version_seen)
    marks.FINDERS.fill(rejected.marks, replacements.marks)
    reading.STATES.fill(facts.state_of)
    search_marks.STALE.fill(stale_marks)
