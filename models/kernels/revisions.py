"""What is known of an event id's revisions. Most ids have only their original, and no record."""

from mastery.models.compiled import inner
from mastery.models.kernels.index import slot_of
from mastery.models.kernels.layout import NONE, Record, State
from mastery.schemas import limits

_NO_ORIGINAL = limits.LARGEST_COUNT + 1


@inner
def revisions_of(state: State, row: Record, unseen: bool) -> Record:
    """Return a row's record or, if it has none, a draft that lasts only if it is kept."""
    if not unseen:
        slot = slot_of(state.revision_slots, state.revisions, row.student, row.key)
        if state.revision_slots[slot]:
            return state.revisions[state.revision_slots[slot] - 1]
    draft = state.revisions[state.used[0].revisions]
    draft.key, draft.student = row.key, row.student
    draft.highest, draft.lowest = (NONE, _NO_ORIGINAL) if unseen else (0, 0)
    draft.item = draft.original_item = row.item
    draft.group = draft.original_group = row.group
    return draft


@inner
def keep(state: State, row: Record, revisions: Record) -> None:
    """Give a row its question, tags and group. Those that it lacks are the original's."""
    row.item, row.group = revisions.item, revisions.group
    if not row.void:
        own, original = state.items[revisions.item], state.items[revisions.original_item]
        if not own.tagged and own.question == original.question:
            row.item = revisions.original_item
        if row.group == NONE:
            row.group = revisions.original_group
    if row.void or revisions.highest:
        slot = slot_of(state.revision_slots, state.revisions, row.student, row.key)
        if not state.revision_slots[slot]:
            state.used[0].revisions += 1
            state.revision_slots[slot] = state.used[0].revisions
