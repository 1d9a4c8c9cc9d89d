import os
from pathlib import Path

import pytest

from bakeoff.objectives import InputError
from bakeoff.objectives.media import folders
from bakeoff.objectives.problems.audio.clips import CLIPS


def touch(*names):
    for name in names:
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).touch()


def test_strays_are_passed_over_and_subfolders_belong_to_their_class():
    touch("10/a.wav", "2/day one/B.WAV", "2/.DS_Store", "2/._a.wav", "2/Thumbs.db", "__MACOSX/2/a.wav")
    touch(".git/x.wav", "loose.wav", "empty/notes.txt")
    Path("data/2/again").symlink_to("..")
    os.mkfifo("data/2/pipe.wav")
    found = folders.find_classes("data", CLIPS)
    assert (found.names, found.labels) == (["2/day one/B.WAV", "10/a.wav"], ["2", "10"])
    assert all(words in " ".join(found.notes) for words in (".db, .txt", "no class's folder: 1", "'empty'"))


def test_names_as_other_systems_spell_them():
    touch("cafe\u0301/a.wav", os.fsdecode(b"tea/\xe9.wav"))
    found = folders.find_classes("data", CLIPS)
    assert (found.labels, found.names[1]) == (["caf\u00e9", "tea"], "tea/\\xe9.wav")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "does not exist"),
        (["a/notes.txt"], "holds no clips"),
        (["a.wav"], "in no subfolder"),
        (["all/a/1.wav", "all/b/1.wav"], "Did you mean 'data/all'"),
        (["train/a/1.wav", "test/a/1.wav"], "splits"),
        (["a/1.wav", "b/memo.m4a"], "memo.m4a.*Convert"),
    ],
)
def test_a_wrong_layout_is_explained(names, message):
    touch(*names)
    with pytest.raises(InputError, match=message):
        folders.find_classes("data", CLIPS)


def test_too_many_files_are_refused(monkeypatch):
    monkeypatch.setattr(folders, "MAX_FILES", 2)
    touch("a/1.wav", "b/1.wav")
    assert len(folders.find_classes("data", CLIPS).paths) == 2
    touch("b/2.wav")
    with pytest.raises(InputError, match="limit of 2 clips"):
        folders.find_classes("data", CLIPS)
