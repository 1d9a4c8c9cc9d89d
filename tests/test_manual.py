"""The manual's commands and programs, the examples, and an install from git."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").glob("*.md"))
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
EXTRAS = {
    "commands": ["torch"],
    "shipping": ["mlflow"],
    "sound-and-images": ["librosa", "torch"],
    "pretrained": ["transformers"],
}


def run(*command):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | path, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")], ids=lambda page: page.stem
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_works_as_written(page, request):
    if page.stem in ("pretrained", "sound-and-images"):
        request.getfixturevalue("hub")
    for module in EXTRAS.get(page.stem, ()):
        pytest.importorskip(module)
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
