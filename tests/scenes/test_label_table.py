"""Tests of tables that map several scene classes to one broad class, and of writing proposed tables."""

import dataclasses

import pytest

import viewsel
from tests.scenes.samples import APARTMENT, make_meshes, write_mesh
from tests.scenes.test_contract import SYNTHETIC_OVERRIDES
from viewsel.errors import UserError
from viewsel.inspection.class_proposals import propose_rows
from viewsel.inspection.scene_objects import list_object_kinds
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.runs.proposed_tables import write_proposed_table
from viewsel.scenes.appearance import resolve_appearance
from viewsel.scenes.floors import count_walls
from viewsel.scenes.label_table import TableRow, read_label_table
from viewsel.scenes.labels import ClassMapper, compute_instance_labels
from viewsel.scenes.mesh.source import Meshes
from viewsel.stages.scene_loading import load_unchanged_scene

CLASSES = ("drivable", "structure", "seating", "furniture", "clutter")
REVISION_2_DIGEST = "5c1bcad249e91ba23eaaca49add6bae2"  # stored before a row could apply through another row


def describe_storey(storey):
    """Return what must not depend on the names of the classes."""
    return (
        [(room.id, room.members, count_walls(room.floor, storey.instances)) for room in storey.rooms],
        PreparedStorey(storey, CLASSES).is_object.tolist(),
        [[material.colour for material in resolve_appearance(entry).materials] for entry in storey.instances],
    )


@pytest.mark.slow
@pytest.mark.parametrize("reader", sorted(SYNTHETIC_OVERRIDES.keys() - {"custom", "mix"}))
def test_proposed_table_changes_only_the_labels(reader, tmp_path):
    source = viewsel.configure(*SYNTHETIC_OVERRIDES[reader](tmp_path)).job.scenes
    [storey] = source.load(scene_id := source.scene_ids()[0]).storeys
    kinds = list_object_kinds(storey.instances, CLASSES)
    rows = propose_rows(kinds, CLASSES, "", {})
    table = write_proposed_table(tmp_path, rows, ())
    [mapped] = dataclasses.replace(source, labels=table).load(scene_id).storeys
    class_by_name = {row.name: row.class_name for row in rows}
    labelled = [("?", *CLASSES)[label] for label in compute_instance_labels(mapped.instances, CLASSES)]
    assert labelled == [kind.class_name or class_by_name[kind.name] for kind in kinds]
    assert {"drivable", "structure"} < set(labelled)
    assert describe_storey(mapped) == describe_storey(storey)


def test_row_of_an_nyu40_class_covers_the_objects_of_other_rows(tmp_path):
    (table := tmp_path / "t.csv").write_text("name,class\nGizmo,chair\nchair,seating\n")
    source = Meshes(write_mesh(tmp_path / "a.obj", make_meshes(APARTMENT)), labels=table)
    scene = source.load("a.obj")
    gizmos = [instance for instance in scene.storeys[0].instances if instance.name == "Gizmo"]
    assert compute_instance_labels(gizmos, ["seating"]).tolist() == [1]
    assert compute_instance_labels(gizmos, ["seating", "chair"]).tolist() == [2]
    assert load_unchanged_scene(source, "a.obj", REVISION_2_DIGEST).digest != scene.digest


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("floor,drivable\nfloor_mat,drivable", "drivable"),
        ("floor,shell\nwall,shell", None),
        ("floor,?", None),
    ],
)
def test_heights_are_measured_only_from_a_flat_class(rows, expected, tmp_path):
    (table := tmp_path / "t.csv").write_text(f"name,class\n{rows}\n")
    assert ClassMapper("", table).get_floor_class() == expected


def test_written_names_are_read_back_and_are_no_formulas(tmp_path):
    pairs = [("=cmd()", "+a"), ("#1 chair", "7"), ('a,"b"', "Sitzmöbel"), ("bed", ""), ("sofa", "?")]
    path = write_proposed_table(tmp_path, [TableRow(*pair) for pair in pairs], ())
    assert [row[:2] for row in read_label_table(path).values()] == pairs[:-1]
    assert path.read_text().startswith("\ufeffname,class,confidence,evidence\n'=cmd(),'+a,,\n")


def test_edited_and_used_tables_are_not_replaced(tmp_path):
    def write_table(class_name, *used_paths):
        return write_proposed_table(tmp_path, [TableRow("chair", class_name)], used_paths).name

    path = tmp_path / "labels.csv"
    assert write_table("a") == write_table("b") == write_table("b", path) == "labels.csv"
    assert write_table("c", path) == "labels-2.csv"
    path.write_text(edited := path.read_text() + "sofa,b\n")
    assert write_table("d") == "labels-2.csv" and path.read_text() == edited


def test_quoted_cells_may_span_lines_but_must_be_closed(tmp_path):
    (table := tmp_path / "t.csv").write_text('name,class,note\n"tv\nstand",storage\0,"a\nb"\nsofa,seating')
    assert [row[:2] for row in read_label_table(table).values()] == [
        ("tv stand", "storage"),
        ("sofa", "seating"),
    ]
    table.write_text('name,class,note\nchair,seating,"unsure\nsofa,seating,\n')
    with pytest.raises(UserError, match="'chair' is not closed"):
        read_label_table(table)
