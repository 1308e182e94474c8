"""The summary of a search, for the manifest and the terminal."""

from collections import Counter
from typing import Any

from viewsel.classes import get_class_labels
from viewsel.console import format_count, format_most_common, print_message
from viewsel.errors import UserError
from viewsel.scenes.label_usage import find_unused_rows, format_unused_rows
from viewsel.stages.search_worker import SearchResult

_MAX_PRINTED_ITEMS = 5  # the manifest lists all


def summarise_search(
    searched: dict[str, SearchResult], skip_reasons: dict[str, str], extra_classes: tuple[str, ...] = ()
) -> dict[str, Any]:
    """Return the manifest entries for the searched and the skipped scenes, both by scene id."""
    reports = [result.report for result in searched.values()]
    skipped_rooms = [
        {"scene_id": scene_id, "room_id": room_id, "reason": reason}
        for scene_id, result in searched.items()
        for room_id, reason in result.report.skipped_rooms.items()
    ]
    rejected: Counter[str] = Counter()
    unlabelled: Counter[str] = Counter()
    notes: Counter[str] = Counter()
    for report in reports:
        notes.update(report.notes)
        rejected.update(report.rejected)
        unlabelled.update(report.unlabelled)
    for name in list(unlabelled):  # the search does not know the classes of props, but rendering does
        if get_class_labels(name.removesuffix("]").split(" ["), extra_classes).any():
            del unlabelled[name]
    return {
        "counts": {
            "scenes": len(searched),
            "scenes_reused": sum(result.is_reused for result in searched.values()),
            "scenes_skipped": len(skip_reasons),
            "rooms": sum(report.rooms for report in reports),
            "rooms_skipped": len(skipped_rooms),
            "cameras_tried": sum(report.attempts for report in reports),
            "cameras_rendered": sum(report.rendered for report in reports),
        },
        "skipped_scenes": [{"scene_id": key, "reason": reason} for key, reason in skip_reasons.items()],
        "skipped_rooms": skipped_rooms,
        "rejected_cameras": rejected,
        "unlabelled_objects": unlabelled,
        "unused_label_rows": find_unused_rows(result.label_usage for result in searched.values()),
        "notes": notes,
    }


def print_search_summary(summary: dict[str, Any]) -> None:
    """Print what was searched and what was skipped. Raises `UserError` if no room has a candidate."""
    counts = summary["counts"]
    scenes = [f"{scene['scene_id']}: {scene['reason']}" for scene in summary["skipped_scenes"]]
    rooms = format_most_common(
        Counter(room["reason"] for room in summary["skipped_rooms"]), _MAX_PRINTED_ITEMS
    )
    unreadable = format_count(len(scenes), "unreadable scene")
    if not counts["rooms"]:
        causes = [f"every room was skipped: {rooms}"] if rooms else []
        causes += [f"{unreadable}, such as {scenes[0]}"] if scenes else []
        raise UserError(f"no views: {'; '.join(causes) or 'the scenes have no rooms; check scenes.path'}")
    print_message(
        f"Searched {format_count(counts['rooms'], 'room')} in {format_count(counts['scenes'], 'scene')}"
        + (f" ({counts['scenes_reused']:,} reused from shards)." if counts["scenes_reused"] else ".")
    )
    if rooms:
        print_message(f"Skipped {format_count(counts['rooms_skipped'], 'room')}: {rooms}.")
    if scenes:
        print_message(
            f"Warning: skipped {unreadable} (all are in manifest.json):",
            *(f"  {scene}" for scene in scenes[:_MAX_PRINTED_ITEMS]),
        )
    for note, count in summary["notes"].items():
        print_message(f"Note: {note}: {count:,}.")
    if unused_rows := summary["unused_label_rows"]:
        print_message(f"{format_unused_rows(unused_rows)}.")
    if unlabelled := summary["unlabelled_objects"]:
        print_message(
            "Objects with no class in the examples' list, which scenes.labels can give "
            f"(all are in manifest.json): {format_most_common(unlabelled, _MAX_PRINTED_ITEMS)}."
        )
