"""The list of commands, which the command line, its help and the Python API all read.

It imports nothing else of viewsel, so that `--help` is fast.
"""

from typing import NamedTuple


class Command(NamedTuple):
    name: str
    function_name: str  # in `module_name`; the command line calls it with a `Job` and `Workers`
    summary: str
    settings_help: str
    example: str
    exported_functions: tuple[str, ...] = ()  # the Python API, if that is not `function_name`
    restored_settings: tuple[str, ...] = ()  # fields of `Job` that default to those of the run in `out`
    restore_function_name: str = ""  # in `module_name`, if they come from a model in `out` instead
    other_settings: tuple[str, ...] = ()  # the other fields that it uses, apart from `out`
    uses_existing_views: bool = False  # so `seed` must not change the rooms
    default_method: str = ""  # the option of `conf/method` that a key such as `method.budget.keep` refers to
    can_sweep: bool = True
    summarises_sweep: bool = False

    @property
    def module_name(self) -> str:
        return f"viewsel.commands.{self.name}"


COMMON_HELP = """\
  out=DIR               where results go (default: out); omitted settings come from the run there
  workers=N             processes to use (default: every core)
  ray.address=ADDRESS   run on a Ray cluster instead of this machine
"""
_EXAMPLES = """\
  examples=nyuv2        the real images to match: NYUDv2's statistics, built in (default)
  examples=folder examples.path=DIR
                        your own frames: label/, dataset.yaml, and depth/ if you have it
  examples.annotations=FILE
                        labels as a COCO, LabelMe, YOLO or CVAT export in that directory
  examples.camera=FILE  a ROS or RealSense calibration; with examples.classes=[...], no frames are needed
  examples=nyu_mat examples.path=FILE
                        the official nyu_depth_v2_labeled.mat
  examples=prior examples.path=FILE
                        a prior.npz from `viewsel prior`
"""
_SCENES = """\
  scenes=builtin        generated rooms (default); scenes.count=N sets their number
  scenes.furniture=DIR  furnish them from Sweet Home 3D catalogues (.sh3f)
  scenes.props=DIR      add your own meshes to them, with one subdirectory per class
  scenes=FORMAT scenes.path=PATH
                        front3d, sweethome3d, suncg, or mesh: labelled OBJ, glTF or PLY
  scenes.labels=FILE    a CSV table, name,class, that maps object names to classes
  'scenes=[front3d,builtin]' scenes.front3d.path=DIR
                        several sources at once
"""
_SELECT = """\
  method=match          how views are chosen (default); cover compares image features, datamatch is
                        the paper's, single is for one example frame, and the baselines
                        are topk, rand, hum, cat, traj, heur, zhang, blenderproc and infinigen
  views=N               how many to choose (default: 200)
  per_room=N            number of views per room, instead of views
  'pose.height_m=[LOW,HIGH]'
                        the camera's height, if you know it; also tilt_deg and roll_deg
  seed=N                another number gives other views (default: 0)
  overwrite=true        replace a dataset in out that has other scenes or examples
"""
_RENDER = """\
  render.width=N render.height=N
                        image size (default: the examples'; give one to keep their shape)
  'render.layers=[rgb,depth,label]'
                        the images to make (default); there are also instance, normal and hha
  render.sensor=kinect  depth with a sensor's holes and noise; fit follows your examples
  render.gpu=true       render on NVIDIA GPUs
"""
_MOVED_SCENES = "  scenes.path=DIR       where the scenes are now, if they have moved\n"

_SELECTION = ("scenes", "examples", "method", "render", "pose", "views", "per_room", "seed")

_FRAMES = """\
  examples=folder examples.path=DIR
                        your frames: dataset.yaml, rgb/, perhaps depth/, and label/ for all, some or none
  examples.annotations=FILE
                        labels as a COCO, LabelMe, YOLO or CVAT export in that directory
  examples.camera=FILE  a ROS or RealSense calibration, or examples.camera.fov_deg=70
"""
_BACKBONE = """\
  learn.backbone=NAME   any timm model (default: vit_base_patch14_dinov2.lvd142m)
  learn.weights=DIR     its weights, instead of a download
"""

_COMMANDS = (
    Command(
        "learn",
        "learn",
        "train a segmentation model from a few labelled frames, or none; run it again to resume",
        _FRAMES
        + """\
  learn.test=DIR        labelled frames to measure the model on (default: hold out some of yours)
  learn.recordings=FILE a CSV table, frame,recording, so that whole recordings are held out
  learn.inputs=rgb      ignore depth, for a model that needs none
  learn=gpu             finetune the backbone too (default: cpu, which keeps it frozen)
"""
        + _BACKBONE
        + _SCENES
        + """\
  method=cover          how views are chosen (default); `viewsel run --help` lists the others
  views=N               how many to choose (default: 400)
  overwrite=true        replace a model in out that was trained on other frames or scenes
""",
        "examples=folder examples.path=my_frames out=my_model",
        restored_settings=(*_SELECTION, "learn"),
        restore_function_name="restore_learning_job",
        other_settings=("overwrite",),
        default_method="cover",
    ),
    Command(
        "suggest",
        "suggest",
        "list the unlabelled frames to label next",
        _FRAMES + "  suggest.count=N       how many (default: 50)\n" + _BACKBONE + _SCENES,
        "examples=folder examples.path=my_frames suggest.count=50 out=my_model",
        restored_settings=(*_SELECTION, "learn"),
        restore_function_name="restore_learning_job",
        other_settings=("suggest", "overwrite"),
        default_method="cover",
        can_sweep=False,
    ),
    Command(
        "run",
        "run",
        "choose, render and measure views, and report on them; run it again to resume",
        _EXAMPLES + _SCENES + _SELECT + _RENDER,
        "examples=folder examples.path=my_frames scenes.count=500 views=2000 out=runs/a",
        summarises_sweep=True,
        restored_settings=_SELECTION,
        other_settings=("report", "overwrite"),
    ),
    Command(
        "prior",
        "fit_prior",
        "save the statistics of your labelled frames as prior.npz",
        _EXAMPLES,
        "examples=folder examples.path=my_frames out=runs/prior",
        restored_settings=("examples", "scenes"),
    ),
    Command(
        "select",
        "select",
        "select views and write only the table of cameras, views.parquet",
        _EXAMPLES + _SCENES + _SELECT + _RENDER,
        "scenes=front3d scenes.path=3D-FRONT views=20000 out=runs/a",
        restored_settings=_SELECTION,
        other_settings=("overwrite",),
    ),
    Command(
        "render",
        "render_views",
        "render the views that `select` or `run` wrote to out, from the same scenes",
        _RENDER + _MOVED_SCENES,
        "out=runs/a render.width=640",
        can_sweep=False,
        restored_settings=("scenes", "render", "seed"),
        other_settings=("overwrite",),
        uses_existing_views=True,
    ),
    Command(
        "evaluate",
        "evaluate",
        "measure how close a run, or any labelled directory, is to the examples (by default, the run's own)",
        _EXAMPLES + "  evaluate.path=DIR     frames to measure instead of the run in out\n",
        "out=runs/a examples=folder examples.path=my_test_frames",
        can_sweep=False,
        restored_settings=("examples",),
        other_settings=("evaluate", "scenes"),
    ),
    Command(
        "report",
        "report",
        "write report.html for the run or the sweep in out, or compare several runs",
        """\
  'report.runs=[A,B]'   runs to compare, in a page under out
  report.gallery=N      views to show (default: 12); report.plans=N rooms (default: 8)
""",
        "'report.runs=[runs/a,runs/b]' out=runs/both",
        can_sweep=False,
        restored_settings=("scenes", "seed"),
        other_settings=("report",),
        uses_existing_views=True,
    ),
    Command(
        "export",
        "export_views",
        "write a run's cameras, annotations and meshes, or a model, for other tools",
        """\
  'export.formats=[colmap,coco]'
                        from blenderproc, nerfstudio, colmap, gaps, coco, yolo and glb
                        (default: all that out can give)
  'export.classes=[chair,table]'
                        the classes of coco and yolo (default: all but wall, floor and ceiling)
  export.val_fraction=F the fraction of the views in the validation set (default: 0.2)
  export.formats=onnx   the model in out, as export/model.onnx
  render.width=N        cameras for another image size
"""
        + _MOVED_SCENES,
        "out=runs/a export.formats=blenderproc",
        can_sweep=False,
        restored_settings=("scenes", "render", "seed"),
        other_settings=("export", "examples"),
        uses_existing_views=True,
    ),
    Command(
        "study",
        "make_study",
        "make a page on which people compare the views of several runs, blind to their methods",
        """\
  'study.runs=[A,B]'    runs of different methods, or a sweep's directory
  examples=folder examples.path=DIR
                        the real frames to show beside them
  study.room_types=FILE a CSV table, frame,room_type, of the examples' rooms
""",
        "study.runs=runs/sweep examples=folder examples.path=my_frames out=runs/study",
        can_sweep=False,
        other_settings=("study", "examples", "seed"),
    ),
    Command(
        "tally",
        "tally_study",
        "turn the answers that a study's page has saved into the pick rate of each method",
        "  study.answers=PATH    the saved files, or a directory of them (default: answers/ in out)\n",
        "out=runs/study",
        can_sweep=False,
        other_settings=("study",),
    ),
    Command(
        "doctor",
        "doctor",
        "check that every node can run a job, and print the fix for each problem",
        _EXAMPLES + _SCENES,
        "ray.address=10.0.0.1:6379 scenes=mesh scenes.path=/data/scans out=/data/runs/a",
        can_sweep=False,
        restored_settings=("scenes", "examples", "render"),
        other_settings=("train", "learn", "predict", "orient", "evaluate", "report", "study"),
    ),
    Command(
        "train",
        "train",
        "pretrain a segmentation network, finetune it and test it; run it again to resume",
        """\
  train.pretrain=DIR    a run, or any labelled directory, to learn from first
  train.finetune=DIR    your real frames; either stage may be left out
  train.test=DIR        frames to measure the model on, in metrics.json; alone, it tests the model in out
  train.allow_test_overlap=true
                        test even on frames that the model was trained on
  train=quick           a small network that a CPU trains in minutes (default); for GPUs there
                        are modern, on a timm backbone, and paper, which is FCN-32s on VGG-16
  train.inputs=depth    what the network sees: depth (with normals), hha, rgb or rgbd
  train.backbone=NAME train.imagenet=true
                        a timm model, and whether to start from its weights on the hub
  train.weights=PATH    or from weights that you have fetched
  train.start=DIR       continue from, or only test, a model that this command has saved
  seed=N                another number gives another model (default: 0)
  overwrite=true        replace a model in out that was trained on other data
""",
        "train.pretrain=runs/a train.finetune=my_frames train.test=my_test_frames out=runs/a/train",
        restored_settings=("train", "seed"),
        restore_function_name="restore_training_job",
        other_settings=("overwrite",),
    ),
    Command(
        "predict",
        "predict",
        "label frames or photos with a trained segmentation model; run it again to resume",
        """\
  predict.model=PATH    the directory of a trained model, or its model.safetensors
  predict.path=PATH     a frame directory with or without labels, a directory of photos, or one photo
  predict.overlays=true also draw the labels over each frame, in overlay/
  predict.frames=FILE   only the frames in a CSV table, such as suggestions.csv
  'predict.formats=[coco,cvat]'
                        also write files that annotation tools import, for correcting the labels
""",
        "predict.model=runs/a/train predict.path=my_frames out=runs/a/predicted",
        can_sweep=False,
        other_settings=("predict",),
    ),
    Command(
        "orient",
        "orient",
        "learn which way objects face from renders, and apply that to photos",
        """\
  orient=quick          our recipe, sized for a CPU (default); the paper's are firsttry, randlight,
                        clutterbg, mixedbg, dataaug (also named paper) and baseline
  orient.meshes=DIR     one category of ShapeNet or ModelNet (default: built-in chairs)
  orient.up=y orient.front=-z
                        the axes of any other aligned meshes
  orient.backgrounds=DIR
                        photos to put behind the renders (default: built-in rooms)
  orient.test=FILE      a CSV table of photos to score: image, x0, y0, x1, y1, azimuth; in degrees,
                        0 faces the camera and 90 faces image left
  orient.predict=PATH   a photo, a directory of photos, or such a table without azimuths
  orient.model=PATH     use the model of an earlier run, and train none
  overwrite=true        replace a model in out that was trained on other data
""",
        "orient.meshes=ModelNet10/chair orient.backgrounds=my_photos orient.test=labels.csv out=runs/chairs",
        restored_settings=("orient", "seed"),
        restore_function_name="restore_orientation_job",
        other_settings=("overwrite",),
    ),
    Command(
        "inspect",
        "inspect_given_inputs",
        "show how your scenes or examples are read, and propose a table for classes of your own",
        _EXAMPLES + _SCENES,
        "scenes=mesh scenes.path=my_scans out=runs/a",
        exported_functions=("inspect", "inspect_examples"),
        restored_settings=("scenes", "examples", "learn", "seed"),
    ),
)
COMMANDS = {command.name: command for command in _COMMANDS}
