import json
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives import InputError
from bakeoff.objectives.media_files import images as files
from bakeoff.objectives.media_files.pixels import WORDS, PixelFormat
from bakeoff.objectives.problems.images.flattening import flattened

Image = pytest.importorskip("PIL.Image", reason="needs the extra: images")

LABELS = np.arange(60) % 2 * 5
BARS = np.random.default_rng(0).integers(0, 60, (60, 12, 12), dtype=np.uint8)
BARS[LABELS == 0, 4:6], BARS[LABELS == 5, :, 4:6] = 255, 255
FEW_EPOCHS = {"cnn": {"epochs": {"low": 4, "high": 5}}}


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs the extra: images")


@pytest.fixture
def folder():
    for at, (bars, label) in enumerate(zip(BARS, LABELS, strict=True)):
        path = Path("bars", "down" if label else "across", f"{at}.{'png' if at % 3 else 'JPG'}")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(bars).convert("RGB" if at % 5 else "L").resize((12 + at % 7, 12 + at % 4)).save(path)
    Path("bars/down/.DS_Store").touch()
    return Path("bars")


def on_pixels(data, **options):
    return objectives.Images(data, models="svm", **options)


def quickly(problem, **options):
    return studies.tune(problem, workers=0, progress=False, **{"trials": 1} | options)


def sideways(image):
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save("a.jpg", exif=exif, quality=98)


def ink_on_nothing(image):
    Image.merge("LA", [image.point(lambda _: 0), image.point(lambda level: 255 - level)]).save("a.png")


@pytest.mark.parametrize(
    "save",
    [
        lambda image: image.convert("RGBA").save("a.png"),
        lambda image: image.convert("P").save("a.gif"),
        lambda image: image.convert("CMYK").save("a.jpg", quality=98),
        lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 257).save("a.png"),
        lambda image: image.resize((320, 160), Image.Resampling.BICUBIC).save("a.jpg", quality=98),
        lambda image: image.save("a.png", "JPEG", quality=98),
        sideways,
        ink_on_nothing,
    ],
)
def test_a_picture_is_the_same_however_it_is_saved(save):
    ramp = (np.arange(16)[:, None] * 4 + np.arange(32) * 6).astype(np.uint8)
    save(Image.fromarray(ramp))
    (path,) = Path().glob("a.*")
    height, width = files.read_header(path).size
    assert width == 2 * height
    for form in PixelFormat((16, 32)), PixelFormat((16, 32), WORDS, 16):
        levels = files.read_image(path, form) / form.white * 255
        assert np.abs(levels - ramp[..., None]).max() <= 3


@pytest.mark.parametrize(
    "images",
    [BARS / 255, BARS.astype(int), BARS[:, None], BARS[..., None].repeat(3, 3), BARS / 127.5 - 1],
)
def test_an_array_is_the_same_in_any_layout_and_scale(images):
    np.savez("bars.npz", images=images, labels=LABELS)
    pixels = on_pixels("bars.npz").pixels[:, 0]
    np.testing.assert_array_equal(pixels, BARS.astype(int) * (np.iinfo(pixels.dtype).max // 255))


def save_deep_colour(values, path):
    def chunk(kind, content):
        return (
            struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
        )

    rows = b"".join(b"\0" + row.tobytes() for row in np.dstack([values, values, values // 2]).astype(">u2"))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *values.shape[::-1], 16, 2, 0, 0, 0))
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        ("png", lambda values, path: Image.fromarray(values.astype(np.uint16)).save(path)),
        ("pgm", lambda values, path: Image.fromarray(values.astype(np.uint16)).save(path)),
        ("tif", lambda values, path: Image.fromarray(values.astype(np.int32) - 3000).save(path)),
        ("tif", lambda values, path: Image.fromarray(values.astype(np.float32) / 1e5).save(path)),
        ("png", save_deep_colour),
    ],
)
def test_a_faint_signal_in_deep_files_survives(suffix, save):
    faint = 1030 + BARS.astype(int) // 4  # All within one step of eight bits.
    for at, (values, label) in enumerate(zip(faint, LABELS, strict=True)):
        Path("scans", str(label)).mkdir(parents=True, exist_ok=True)
        save(values, Path("scans", str(label), f"{at}.{suffix}"))
    problem = on_pixels("scans", size=11)
    assert problem.pixels.shape[1] == (3 if save is save_deep_colour else 1)
    predicted = studies.load(quickly(problem).name).predict("scans")
    assert (predicted["file"].str[0] == predicted["prediction"]).all()


def test_a_model_of_eight_bits_reads_a_deep_file_by_its_high_byte():
    values = np.random.default_rng(0).integers(0, 2**16, (12, 12), dtype=np.uint16)
    Image.fromarray(values).save("a.png")
    np.testing.assert_array_equal(files.read_image(Path("a.png"), PixelFormat((12, 12)))[..., 0], values >> 8)


def test_the_test_folder_of_a_download_is_what_is_sealed():
    for at, (bars, label) in enumerate(zip(BARS, LABELS, strict=True)):
        path = Path("data", "test" if at >= 40 else "val" if at >= 30 else "train", str(label), f"{at}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(bars).save(path)
    problem = on_pixels("data")
    assert problem.target.classes == ["0", "5"]
    assert [problem.names[at][:4] for at in problem.splits.sealed] == ["test"] * 20
    assert len(problem.splits.final) == 40


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (LABELS[:, None].astype(float), [0, 5]),
        (np.eye(2)[LABELS // 5], [0, 1]),
        (LABELS.astype("S"), ["0", "5"]),
        (pd.Series(LABELS).map({0: "a", 5: "b"}), ["a", "b"]),
    ],
)
def test_labels_in_their_usual_forms(labels, classes):
    target = on_pixels((BARS, labels)).sealed.open()
    assert (target.classes, target.y.tolist()) == (classes, (LABELS // 5).tolist())


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": BARS, "y": LABELS}, "no array 'images', only 'x', 'y'"),
        ({"images": BARS, "labels": LABELS[1:]}, r"60 images.*\(59,\)"),
        ({"images": BARS, "labels": LABELS.astype(object)}, "Python objects"),
        ({"images": BARS, "labels": LABELS / 2}, "label 2.5"),
        ({"images": BARS, "labels": 0 * LABELS}, "only one class"),
        ({"images": BARS.reshape(60, -1), "labels": LABELS}, "Reshape"),
        ({"images": np.where(LABELS[:, None, None], np.nan, BARS), "labels": LABELS}, "Image 1 .*NaN"),
        ({"images": BARS[:4].repeat(15, 0), "labels": LABELS}, "only 4 different images"),
    ],
)
def test_a_wrong_npz_is_explained(arrays, message):
    np.savez("bars.npz", **arrays)
    with pytest.raises(InputError, match=message):
        on_pixels("bars.npz")


def test_a_huge_npz_is_refused_from_its_header():
    with zipfile.ZipFile("huge.npz", "w") as archive, archive.open("images.npy", "w") as part:
        header = {"descr": "|u1", "fortran_order": False, "shape": (9000, 4000, 4000)}
        np.lib.format.write_array_header_1_0(part, header)
    with pytest.raises(InputError, match="past the limit"):
        on_pixels("huge.npz")


def test_corrupt_and_oversized_images_are_named(folder, monkeypatch):
    (folder / "down/cut.png").write_bytes((folder / "down/1.png").read_bytes()[:90])
    with pytest.raises(InputError, match=r"'down/cut\.png' is damaged"):
        on_pixels(folder)
    Image.new("1", (9000, 9000)).save(folder / "down/cut.png")
    (folder / "down/page.jpg").write_text("<html>")
    with pytest.raises(
        InputError, match=r"cut\.png' is 9,000 × 9,000, past the limit.*page\.jpg' is damaged"
    ):
        on_pixels(folder)
    monkeypatch.setattr("bakeoff.objectives.problems.images.problem.MAX_VALUES", 144 * 59)
    with pytest.raises(InputError, match="the limit is 59"):
        on_pixels((BARS, LABELS), size=12)
    assert on_pixels((BARS, LABELS)).pixels.shape[2:] == (11, 11)


def test_copies_stay_on_one_side_and_torn_ones_are_named():
    problem = on_pixels((np.concatenate([BARS, BARS]), [*LABELS, 5, *LABELS[1:]]))
    for one, other in [(problem.splits.search, problem.splits.sealed), *problem.splits.folds]:
        assert not set(one % 60) & set(other % 60)
    assert "'images[0]' and 'images[60]'" in problem._warnings[0]


def test_colour_is_kept_where_any_image_has_it(folder):
    assert on_pixels(folder).pixels.shape[1] == 1
    Image.new("RGB", (14, 14), "red").save(folder / "down/red.png")
    assert on_pixels(folder, size=30).pixels.shape[1::2] == (3, 30)


def test_flattened_pixels_are_the_means_of_cells():
    assert flattened(np.arange(8).reshape(1, 1, 2, 4), 2).tolist() == [[2.5, 4.5]]


def test_a_model_of_pixels_needs_no_torch_and_checks_the_scale(hide_module, cli):
    hide_module("torch")
    np.savez("bars.npz", images=BARS, labels=LABELS)
    assert 'pip install ".[images]"' in cli("tune", "images", "bars.npz", status=2).err
    study = quickly(on_pixels("bars.npz"))
    expected = study.predict("bars.npz")
    assert expected["file"][1] == "bars.npz[1]" and expected["prediction"].tolist() == LABELS.tolist()
    pd.testing.assert_frame_equal(study.predict(BARS / 255).iloc[:, 1:], expected.iloc[:, 1:])
    with pytest.raises(InputError, match="Scale them"):
        study.predict(BARS - 128.0)
    Image.new("RGB", (30, 30), "red").save("red.png")
    with pytest.warns(UserWarning, match="made grey"):
        study.predict("red.png")
    heat = np.array(
        next(each for each in study.stored.findings if each["title"] == "Saliency for 0")["values"]
    )
    assert heat[4:6].mean() > heat[8:].mean()


@pytest.mark.slow
def test_tune_predict_and_export_a_network(folder, torch, cli):
    study = quickly(objectives.Images(folder), trials=3, space=FEW_EPOCHS)
    shown = json.loads(cli("show", "bars", "--json").out)
    assert {each["name"] for each in shown["contenders"]} >= {"cnn", "mlp", "svm"}
    assert (shown["winner"], shown["score"]) == ("cnn", 1)
    assert study.optuna["cnn"].trials[0].user_attrs["calibration"]["scale"] > 0
    assert {"Confusion matrix", "Saliency for down"} <= {each["title"] for each in study.stored.findings}
    cli("export", "bars", "-o", "model")
    with zipfile.ZipFile("model") as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".npy"}
    cli("predict", "model", folder, "-o", "out.csv")
    out = pd.read_csv("out.csv")
    assert len(out) == 60 and (out["file"].str.partition("/")[0] == out["prediction"]).all()
    assert "no column 'id'" in cli("predict", "bars", folder, "--keep", "id", status=2).err


def test_the_worst_mistake_is_shown_only_on_request():
    problem = on_pixels((BARS, LABELS))
    target = problem.opened().target
    outputs = np.eye(2)[target.y[problem.splits.sealed]] * 0.8 + 0.1
    outputs[2], outputs[5] = 0.2 * outputs[2] + 0.8 * outputs[2, ::-1], outputs[5, ::-1]
    listing, picture, *_ = findings = problem._findings(target, outputs, quickly(problem).model)
    assert [row[0] for row in listing.rows] == [f"images[{problem.splits.sealed[at]}]" for at in (5, 2)]
    assert picture.values == BARS[problem.splits.sealed[5]].tolist()
    assert all(each.raw_rows != each.title.startswith("Saliency") for each in findings)


def test_a_diverging_network_is_only_a_failed_trial(torch):
    space = {"cnn": {"learning_rate": {"low": 1e30, "high": 1e31}}}
    study = quickly(objectives.Images((BARS, LABELS), models=["cnn", "svm"]), trials=2, space=space)
    assert study.summary()["trials"]["failed"] == 1 and study.verdict.winner == "svm"


@pytest.mark.slow
def test_the_network_leads_on_handwritten_digits(real_data, torch):
    problem = objectives.Images(real_data / "images/mnist_5k.npz")
    network = problem.contenders["cnn"].evaluate({"epochs": 4}).value
    assert network > max(problem.contenders["mlp"].evaluate({}).value, 0.95)


def test_slices_of_one_patient_are_sealed_together_unless_shuffled():
    """Each patient has a look and a diagnosis, and the one says nothing of the other."""
    rng = np.random.default_rng(0)
    for patient, look in enumerate(rng.integers(0, 200, (40, 8, 8))):
        for take in range(5):
            path = Path("scans", "ill" if patient % 2 else "well", f"scan_p{patient}_{take}.png")
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray((look + rng.integers(0, 30, (8, 8))).astype(np.uint8)).save(path)

    def verdict(**options):
        problem = on_pixels("scans", **options)
        return studies.tune(problem, name=str(len(options)), trials=1, workers=0, progress=False).verdict

    apart = verdict()
    assert apart.score < 0.8 and "on images of new groups" in apart.sentence
    assert verdict(shuffle=True).score > 0.9
