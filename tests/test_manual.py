"""The manual's commands and programs, the examples, and an install from git."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = sorted(page for page in DOCS.rglob("*.md") if BLOCK.search(page.read_text(encoding="utf-8")))
EXTRAS = {
    "guides/programs": ["torch"],
    "guides/shipping": ["mlflow"],
    "guides/images": ["torch", "transformers"],
    "guides/sound": ["librosa", "torch", "transformers"],
    "guides/pretrained": ["transformers"],
}
HOUSING = ROOT.parent / "shared" / "data" / "tabular" / "california_housing.csv.gz"
NEED_THE_HUB = ("guides/images", "guides/sound", "guides/pretrained")


def name_of(page):
    return page.relative_to(DOCS).with_suffix("").as_posix()


def run(*command):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | path, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_the_readmes_links_lead_somewhere():
    """`make docs` checks those of every other page."""
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert [target for target in targets if not (ROOT / target).exists()] == []


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_a_page_works_as_written(page, request):
    if name_of(page) in NEED_THE_HUB:
        request.getfixturevalue("hub")
    for module in EXTRAS.get(name_of(page), ()):
        pytest.importorskip(module)
    if name_of(page) == "tutorial":  # Its reader downloads this table.
        if not HOUSING.exists():
            pytest.skip("needs the public data")
        Path("housing.csv").write_bytes(gzip.decompress(HOUSING.read_bytes()))
    shutil.copytree(ROOT / "examples", "examples")
    # One interpreter runs the page, so that its Python blocks share their names as a reader's would.
    program = [
        code
        if language == "python"
        else f"__import__('subprocess').run(['bash', '-ec', {code!r}], check=True)"
        for language, code in BLOCK.findall(page.read_text(encoding="utf-8"))
    ]
    Path("page.py").write_text("\n".join(program), encoding="utf-8")
    run(sys.executable, "page.py")


def test_every_example_is_run_by_a_page():
    blocks = "".join(code for page in PAGES for _, code in BLOCK.findall(page.read_text(encoding="utf-8")))
    assert [file.name for file in (ROOT / "examples").glob("*.py") if file.name not in blocks] == []


@pytest.mark.slow
def test_an_install_from_git_holds_every_source_file():
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-compile",
        "--target",
        "site",
        f"git+{ROOT.as_uri()}",
    )
    folders = "algorithms", "objectives", "storage", "studies"
    committed = run("git", "-C", ROOT, "ls-tree", "-r", "--name-only", "HEAD", *folders).split()
    assert [file for file in committed if not Path("site/bakeoff", file).exists()] == []
