import json
import tarfile
from pathlib import Path

from click.testing import CliRunner

from eval.datasets.manuals import main

MANUAL_PAGE_PATH = Path(__file__).parents[2] / "inputs" / "sources" / "prepress.rst"


def test_sample_error_is_labelled_with_the_url_of_its_section(tmp_path):
    archive_path = tmp_path / "docs.tar.gz"
    with tarfile.open(archive_path, "w:gz") as archive:
        for member_name in ("manual/troubleshooting.rst", "manual/guide.rst"):
            archive.add(MANUAL_PAGE_PATH, member_name)
    result = CliRunner().invoke(main, [str(archive_path), "--base-url", "https://d.example/"])
    assert json.loads(result.output) == {
        "id": "manual-1",
        "kind": "paste",
        "text": "BleedError: artwork ends inside the trim line on the gutter side",
        "relevant": ["https://d.example/troubleshooting.html#artwork-stops-short-of-the-bleed"],
    }
