"""The docs' examples that are marked `test`, the notebooks, and the package as it installs."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbclient
import nbformat
import pytest
from support import ROOT, make_ssdd, run_cli, run_python

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("datasets/*/*.md")])


def examples(page, language):
    return re.findall(rf"^```{language} test\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def newcomer(tmp_path_factory):
    """A folder in which the demo has run, with an SSDD where TFDS looks for it."""
    folder = tmp_path_factory.mktemp("newcomer")
    assert run_cli("demo", cwd=folder).returncode == 0
    make_ssdd(folder / "tfds" / "downloads" / "manual", count=11)
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page, "(?:sh|python)")], ids=lambda page: page.name
)
def test_the_examples_run(page, newcomer):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for script in examples(page, "sh"):
        subprocess.run(["sh", "-e", "-c", script], cwd=newcomer, env=os.environ | {"PATH": path}, check=True)
    run_python("\n".join(examples(page, "python")), newcomer, TFDS_DATA_DIR=str(newcomer / "tfds"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_stores_no_output_and_runs_to_a_picture(path, tmp_path):
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.execute(notebook, cwd=tmp_path)
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ()))


def test_a_wheel_holds_the_weights_and_runs_outside_the_checkout(tmp_path):
    shutil.copytree(ROOT / "sarnets", tmp_path / "source" / "sarnets")
    for name in ("setup.cfg", "setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "source")
    build = "from setuptools import build_meta; build_meta.build_wheel('../dist')"
    run_python(build, tmp_path / "source")
    with zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    installed, kept = (
        {p.relative_to(root) for p in root.glob("sarnets/**/*.*") if p.suffix != ".pyc"}
        for root in (tmp_path / "site", ROOT)
    )
    assert installed == kept
    code = "import pathlib, sarnets.demo; print(sarnets.__file__, len(sarnets.demo.run(pathlib.Path('demo'))))"
    assert (
        run_python(code, tmp_path, PYTHONPATH=str(tmp_path / "site")).stdout
        == f"{tmp_path}/site/sarnets/__init__.py 14\n"
    )
