import numpy as np
import pytest

from viewsel.classes import NYU40
from viewsel.errors import UserError
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.labels import ClassMapper, compute_instance_labels, is_ambiguous
from viewsel.scenes.phrases import get_vocabulary
from viewsel.scenes.solids import UNIT_CUBE
from viewsel.scenes.storey import Instance, Storey

TABLE = "name,class\ngizmo,toy robot\ntable,desk\nChair.002,Night Stand\ncafé,sofa\nplant,\n"
NAMES = ["Gizmo.004", "night table", "old_table_3", "table lamp", "Chair.002", "Chair.003", "Café", "Plants"]
EXPECTED_CLASSES = ["toy robot", "night_stand", "desk", "lamp", "night_stand", "chair", "sofa", ""]


def map_names_with_table(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    return [ClassMapper("mesh", tmp_path / "t.csv").get_class(name) for name in NAMES]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Chair.001", "chair"),
        ("coffee_table_2", "table"),
        ("TVStand", "otherfurniture"),
        ("BookShelves", "bookshelf"),
        ("floor-lamp", "lamp"),
        ("Lamp on the floor", "lamp"),
        ("chair_fmx_4", "chair"),
        ("SOFAS", "sofa"),
        ("shower curtain", "shower_curtain"),
        ("Boxes", "box"),
        ("Wall_North", "wall"),
        ("wall clock", "otherprop"),
        ("Refrigerator", "refridgerator"),
        ("tube", ""),
        ("SM_Lamp_Floor_01", "lamp"),
        ("Walls_First_Floor", "wall"),
        ("Floor_Bath", "floor"),
        ("Floor_Light_Oak", "floor"),
        ("Table_Glass", "table"),
        ("Ceiling_Light", "lamp"),
        ("Cube.001", ""),
        ("", ""),
        ("12", ""),
        # modifiers
        ("DeskPortraitA_01", "picture"),
        ("desk-organizer", "otherprop"),
        ("toilet_plunger", "otherprop"),
        ("Wall_Decor", "otherprop"),
        ("Desk_Light", "lamp"),
        ("Lamp_Desk", "lamp"),
        ("DeskGizmo", ""),
        ("wall shelf whatsit 2", ""),
        # qualifiers
        ("TableLegLeft", "table"),
        ("desk-oak-large", "desk"),
        ("Table LACK", "table"),
        ("Desk_Micke", "desk"),
        ("SofaKlippan", "sofa"),
        ("Table on trestles", "table"),
        # materials
        ("Sofa_Mat.001", "sofa"),
        ("Wall_mat", "wall"),
        ("Sofa_Material_Carpet", "sofa"),
        ("Table_Parquet", "table"),
        ("Floor_Carpet", "floor"),
        ("Cube.001_Glass", ""),
        ("wine glass", "otherprop"),
        ("Bath_Mat", "floor_mat"),
    ],
)
def test_common_naming_styles_map_to_classes(name, expected):
    assert ClassMapper("mesh").get_class(name) == expected


def test_names_with_several_classes_are_ambiguous():
    assert list(map(is_ambiguous, ["Sofa_Desk", "Lamp_Floor", "night table", "sofa couch"])) == [
        True,
        False,
        False,
        False,
    ]


def test_negative_number_is_a_distinct_name(tmp_path):
    (tmp_path / "t.csv").write_text("name,class\n1,wall\n-1,void\n")
    assert list(map(ClassMapper("mesh", tmp_path / "t.csv").get_class, ["1", "-1"])) == ["wall", ""]


def test_default_tables_cover_nyu40_and_map_each_class_to_itself():
    assert {label for table in get_vocabulary().tables.values() for label in table.values()} == {"", *NYU40}
    assert tuple(map(ClassMapper("mesh").get_class, NYU40)) == NYU40


def test_source_table_overrides_common_table():
    assert (ClassMapper("sweethome3d").get_class("Box"), ClassMapper("mesh").get_class("Box")) == ("", "box")
    assert ClassMapper("front3d").get_class("Others", "lighting/pendant light") == "lamp"
    assert ClassMapper("front3d").get_class("Wine Cooler", "Cabinet/Shelf/Desk") == "cabinet"


def get_rendered_class(name, classes, table_path=None):
    class_name, origin = ClassMapper("mesh", table_path).classify_object(name)
    instance = Instance(UNIT_CUBE, np.eye(4), name, class_name, class_origin=origin)
    return ("", *classes)[compute_instance_labels([instance], classes)[0]]


FINER_CLASSES = (
    "table", "coffee table", "glass coffee table", "chair", "office_chair", "armchair", "lamp", "sofa",
    "desk", "wall", "left wall", "stool", "gizmo", "objects", "rug", "carpet", "seating",
)  # fmt: skip


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("coffee_table.010", "coffee table"),
        ("Table_Coffee_Oak", "coffee table"),
        ("coffeetable", "coffee table"),
        ("GlassCoffeeTable", "glass coffee table"),
        ("dining table", "table"),
        ("coffee table lamp", "lamp"),
        ("office swivel chair", "office_chair"),
        ("chair near office", "chair"),
        ("arm_chair", "armchair"),
        ("Wall_Left", "left wall"),
        ("bar stool", "stool"),
        ("desk_gizmo", "gizmo"),
        ("Sofa_Object_3", "sofa"),
        ("rug", "rug"),
        ("carpet", "carpet"),
    ],
)
def test_most_specific_class_wins(name, expected):
    assert get_rendered_class(name, FINER_CLASSES) == expected


@pytest.mark.parametrize(
    ("row", "name", "expected"),
    [
        ("coffee_table.010,table", "coffee_table.010", "table"),
        ("coffee table,unlabelled", "coffee_table.010", ""),
        ("table,desk", "coffee_table.010", "coffee table"),
        ("chair,seating", "armchair", "armchair"),
        ("chair,seating", "dining chair", "seating"),
    ],
)
def test_table_row_yields_only_to_a_finer_class(tmp_path, row, name, expected):
    (tmp_path / "t.csv").write_text(f"name,class\n{row}\n")
    assert get_rendered_class(name, FINER_CLASSES, tmp_path / "t.csv") == expected


@pytest.mark.parametrize(
    "content",
    [
        TABLE.encode(),
        (TABLE + ",\n\n").replace("\n", "\r\n").replace(",", ";").encode("utf-8-sig"),
        ("My labels\n\n" + TABLE.replace("name,class", "Name,Class").replace(",", "\t")).encode(),
        TABLE.replace(",", ' , "').replace("\n", '"\n# a comment\n').encode(),
        "\n".join(
            f"7,{class_name},{name}" for name, class_name in (row.split(",") for row in TABLE.splitlines())
        ).encode(),
    ],
)
def test_user_table_overrides_defaults_in_any_csv_dialect(tmp_path, content):
    assert map_names_with_table(tmp_path, content) == EXPECTED_CLASSES


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"gizmo,box\n", "header"),
        (b"name,class\ngizmo,5\n", "number"),
        (b"name,class\na,bed\nA,box\n", "two classes"),
        (b"name,class\ngizmo\n", "columns"),
        (b"name,class\na,b,bed\n", "columns"),
        (b"name,class\n,bed\n", "no name"),
        (TABLE.encode("cp1252"), "UTF-8"),
    ],
)
def test_invalid_user_table_is_rejected(tmp_path, content, expected_message):
    with pytest.raises(UserError, match=rf"t\.csv.*{expected_message}"):
        map_names_with_table(tmp_path, content)


def test_class_of_props_applies_to_other_objects_unless_a_row_excludes_them(tmp_path):
    (tmp_path / "t.csv").write_text("name,class\nbottle,unlabelled\n")
    instances = tuple(
        Instance(UNIT_CUBE, np.eye(4), name, class_name, class_origin=origin)
        for name in ("Wall", "Ficus_plant.002", "bottle", "vase")
        for class_name, origin in [ClassMapper("mesh", tmp_path / "t.csv").classify_object(name)]
    )
    prepared = PreparedStorey(Storey(instances, ()), ("wall", "otherprop"), "", ("plant", "bottle"))
    assert prepared.labels.tolist() == [0, 1, 3, 0, 2]
