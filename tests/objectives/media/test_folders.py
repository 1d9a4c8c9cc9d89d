import os
from pathlib import Path

import pytest

from bakeoff.objectives import InputError
from bakeoff.objectives.media_files import folders
from bakeoff.objectives.media_files.clips import CLIPS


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
    assert all(
        words in " ".join(found.notes) for words in (".db and .txt", "no class's folder: 1", "'empty'")
    )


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
        (["train/1.wav", "test/1.wav"], "splits"),
        (["val/a/1.wav", "val/b/1.wav", "test/a/1.wav"], "splits"),
        (["train/a/1.wav", "train/b/1.wav", "others/1.wav"], "could be a class, or the training split"),
        (["a/1.wav", "b/memo.m4a"], "memo.m4a.*Convert"),
    ],
)
def test_a_wrong_layout_is_explained(names, message):
    touch(*names)
    with pytest.raises(InputError, match=message):
        folders.find_classes("data", CLIPS)


@pytest.mark.parametrize(
    ("places", "training", "test"),
    [
        (["train/{}"], 2, 0),
        (["train/{}", "test"], 2, 0),
        (["train/{}", "test/images", "valid/{}"], 4, 0),
        (["Training Set/{}", "TestSet/{}", "extra"], 2, 2),
        (["seg_train/seg_train/{}", "seg_test/seg_test/{}", "seg_pred/seg_pred"], 2, 2),
        (["train2017/{}/day one", "val2017/{}"], 4, 0),
    ],
)
def test_the_classes_of_a_download_lie_inside_its_splits(places, training, test):
    touch(*(f"{place.format(label)}/{label}.wav" for place in places for label in ("cat", "dog")))
    found = folders.find_classes("data", CLIPS)
    assert found.labels == [path.stem for path in found.paths]
    assert (len(found.paths), found.test_files) == (training + test, test)
    assert all("test" in name.lower() for name in found.names[training:])


@pytest.mark.parametrize(
    "names", [["car", "train"], ["invalid", "valid"], ["a/x", "b/x", "c/x", "train/x", "train/y"]]
)
def test_a_class_may_be_named_like_a_split(names):
    touch(*(f"{name}/1.wav" for name in names))
    assert folders.find_classes("data", CLIPS).labels == [name.split("/")[0] for name in names]


def test_too_many_files_are_refused(monkeypatch):
    monkeypatch.setattr(folders, "MAX_FILES", 2)
    touch("a/1.wav", "b/1.wav")
    assert len(folders.find_classes("data", CLIPS).paths) == 2
    touch("b/2.wav")
    with pytest.raises(InputError, match="limit of 2 clips"):
        folders.find_classes("data", CLIPS)
