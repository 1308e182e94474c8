"""Removal of outdated exports. It is separate from the export stage, which is slow to import."""

from viewsel.console import format_count, print_message
from viewsel.export.directory import ExportDirectory
from viewsel.hashing import compute_digest
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.view_table import ViewTable


def open_exports(directory: RunDirectory, views: ViewTable) -> ExportDirectory:
    """Return the run's export directory, after removing what viewsel exported of other views or sizes."""
    cameras = views.rows.select(["view_id", "fx", "fy", "cx", "cy", "width", "height"]).to_pydict()
    exports = ExportDirectory(
        directory.exports,
        compute_digest(
            cameras, views.cam_to_world, views.rendered_classes, views.background, *views.label_ids
        ),
    )
    if removed_count := exports.remove_stale_files():
        print_message(
            f"Removed {format_count(removed_count, 'file')} that `viewsel export` had made of earlier views."
        )
    return exports
