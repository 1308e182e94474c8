"""Rendering of HTML templates, and formatting of scene findings as a page or as console lines."""

import base64
import io
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from viewsel.console import format_count, format_most_common
from viewsel.inspection.findings import Findings
from viewsel.inspection.palette import get_label_colour
from viewsel.inspection.plans import get_plan_colour
from viewsel.scenes.label_usage import format_unused_rows
from viewsel.storage.ownership import contains_marker

_MAX_LISTED = 20


def render_scenes_page(findings: Findings, plan_urls: Mapping[str, str]) -> str:
    """Return the page's HTML. `plan_urls` maps each scene id to the relative URL of its floor plan."""
    return render_page(
        "scenes.html", findings=findings, plan_urls=plan_urls, headline=_format_headline(findings)
    )


def render_page(template: str | Path, *template_directories: Path, **values: object) -> str:
    """Render `template`: a file name in this package, or the path of a template that may extend base.html.

    It may also use the templates in `template_directories`.
    """
    path = Path(__file__).parent / template
    loader = jinja2.FileSystemLoader([path.parent, Path(__file__).parent, *template_directories])
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.globals.update(
        get_label_colour=get_label_colour,
        get_plan_colour=get_plan_colour,
        format_most_common=format_most_common,
        format_count=format_count,
    )
    return environment.get_template(path.name).render(**values)


def is_generated_page(page: Path, kind: str) -> bool:
    """Return whether `page` was rendered from a template whose `kind` block equals `kind`."""
    return contains_marker(page, f'<meta name="generator" content="viewsel {kind}">', max_offset=1024)


def to_data_url(image: Image.Image, image_format: str = "png", **options: Any) -> str:
    """Encode `image` as a data URL. `options` are passed to Pillow's encoder."""
    data = io.BytesIO()
    image.save(data, image_format, **options)
    return f"data:image/{image_format};base64,{base64.b64encode(data.getvalue()).decode()}"


def format_findings(findings: Findings) -> list[str]:
    lines = [_format_headline(findings)]
    lines += [
        f"  dropped {count:,}: {reason}" for reason, count in findings.drop_reasons.most_common(_MAX_LISTED)
    ]
    lines += [f"  unreadable {scene.id}: {scene.error}" for scene in findings.scenes if scene.error][
        :_MAX_LISTED
    ]
    lines += [f"Note: {note}: {count:,}" for note, count in findings.notes.items()]
    if classes := Counter({name: names.total() for name, names in findings.classes.items()}):
        lines.append(f"Objects by class: {format_most_common(classes, len(classes))}")
    if findings.unmapped:
        lines.append(
            "Names with no class (assign one with scenes.labels): "
            f"{format_most_common(findings.unmapped, _MAX_LISTED)}"
        )
    if findings.ambiguous:
        lines.append(
            f"Names that match several classes: {format_most_common(findings.ambiguous, _MAX_LISTED)}"
        )
    if unused_rows := findings.unused_label_rows:
        lines.append(format_unused_rows(unused_rows))
    return lines


def _format_headline(findings: Findings) -> str:
    unreadable_count = sum(bool(scene.error) for scene in findings.scenes)
    dropped_count = findings.drop_reasons.total()
    return (
        f"{format_count(len(findings.scenes), 'scene')}"
        f"{f' ({unreadable_count:,} unreadable)' * bool(unreadable_count)}: "
        f"{format_count(len(findings.rooms) - dropped_count, 'room')} kept, {dropped_count:,} dropped"
    )
