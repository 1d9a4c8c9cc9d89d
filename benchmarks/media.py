"""Sound and images: sealed accuracy beside an untuned SVM on the same split, and input at the limits.

python benchmarks/media.py [CASE...]      by default all; `limits` needs Linux and 2 GB of disk

The cases are audio, images, photos, tiles, speakers, encoding and limits. BAKEOFF_EARLIER may name the
command of an earlier release, which then runs too. timm's fine-tuning runs if timm is installed.
"""

import functools
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pretrained_peers as peers

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CLIPS, DIGITS = DATA / "audio", DATA / "images" / "mnist_5k.npz"
STUDIES = {
    "audio": ["audio", CLIPS, "--time", "45s"],
    "images": ["images", DIGITS, "--time", "45s"],
}
CAP = 4 * 2**30
OURS = Path(sys.executable).with_name("bakeoff")
COMMANDS = {"bakeoff": OURS} | (
    {"earlier": earlier} if (earlier := os.environ.get("BAKEOFF_EARLIER")) else {}
)


def tune(words, folder, cap=None, command=OURS):
    """What it printed, its wall and CPU seconds, and the peak megabytes of its largest process."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [command, "tune", *words, "--json"],
            cwd=folder,
            env=os.environ
            | dict.fromkeys(["NUMBA_CACHE_DIR", "BAKEOFF_CACHE"], str(folder)),  # As on a new machine.
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            preexec_fn=cap and (lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))),
        )
        printed = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
        errors.seek(0)
        result = json.loads(printed) if printed else {"sentence": errors.read().strip()}
    return result, time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def untuned_svm(words):
    """scikit-learn's defaults, on pixels or on the mean and deviation of 20 MFCCs."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    from bakeoff import objectives

    if words[0] == "images":
        problem = objectives.Images(DIGITS, models="svm")
        values, model = problem.pixels.reshape(len(problem.pixels), -1) / 255, SVC()
    else:
        import librosa

        problem = objectives.Audio(CLIPS, models="svm")
        options = {"sr": problem.rate, "n_fft": 512, "hop_length": 128, "n_mels": 40}
        mfccs = [librosa.feature.mfcc(y=clip.signal * clip.peak, **options) for clip in problem.clips]
        values = np.array([[*each.mean(axis=1), *each.std(axis=1)] for each in mfccs])
        model = make_pipeline(StandardScaler(), SVC())
    y, search, sealed = problem.sealed.open().y, problem.splits.search, problem.splits.sealed
    return model.fit(values[search], y[search]).score(values[sealed], y[sealed])


def study(case):
    for name, command in COMMANDS.items():
        with tempfile.TemporaryDirectory() as folder:
            shown, seconds, _, megabytes = tune(STUDIES[case], folder, command=command)
        print(f"{case}, {name}: {seconds:.1f} s, {megabytes:,.0f} MB, {shown['trials']}")
        print(
            f"  {shown['winner']} {shown['score']:.3f} {np.round(shown['interval'], 3)} {shown['warnings']}"
        )
        print("  " + ", ".join(f"{each['name']} {each['score']:.3f}" for each in shown["contenders"]))
    print(f"  untuned SVM {untuned_svm(STUDIES[case]):.3f}", flush=True)


def on_new_files(title, kind, train, test, scripts):
    """A default run on `train` alone, and each peer, scored on `test`. A file's folder is its class."""
    print(f"{title}: {len(train)} files to learn from, {len(test)} new")
    for name, command in COMMANDS.items():
        with tempfile.TemporaryDirectory() as folder:
            for part, files in {"known": train, "new": test}.items():
                for at, file in enumerate(files):
                    (link := Path(folder, part, file.parent.name, f"{at}{file.suffix}")).parent.mkdir(
                        parents=True, exist_ok=True
                    )
                    link.symlink_to(file)
            shown, seconds, *_ = tune([kind, "known"], folder, command=command)
            started = time.perf_counter()
            printed = subprocess.check_output([command, "predict", "known", "new", "--json"], cwd=folder)
            predicting = time.perf_counter() - started
        right = np.mean([row["file"].startswith(f"{row['prediction']}/") for row in json.loads(printed)])
        costs = f"{seconds:.0f} s, and {predicting:.1f} s to predict"
        print(
            f"  {name}: {right:.3f} by {shown['winner']}, which claims {shown['score']:.3f}; {costs}",
            flush=True,
        )
    for name, script in scripts.items():
        started = time.perf_counter()
        right = np.mean(script(train, test) == np.array([file.parent.name for file in test]))
        print(f"  {name}: {right:.3f}; {time.perf_counter() - started:.0f} s", flush=True)


def photos():
    root = DATA / "images" / "ants_and_bees"
    for seed in range(2):
        rng = np.random.default_rng(seed)
        by_class = (sorted(folder.iterdir()) for folder in sorted((root / "train").iterdir()))
        train = [file for files in by_class for file in rng.permutation(files)[:40]]
        on_new_files("Ants and bees", "images", train, sorted(root.glob("test/*/*")), peers.for_images())


def tiles():
    files = sorted((DATA / "images" / "tile_defects").glob("*/*"))
    for seed in range(2):
        order = np.random.default_rng(seed).permutation(files).tolist()
        on_new_files("Tile defects", "images", order[::2], order[1::2], peers.for_images())


def speakers():
    """Each pair of the six is new in turn."""
    files = sorted(CLIPS.glob("*/*"))
    names = sorted({file.name.split("_")[1] for file in files})
    for new in names[:2], names[2:4], names[4:]:
        test = [file for file in files if file.name.split("_")[1] in new]
        train = [file for file in files if file not in test]
        on_new_files("Spoken digits", "audio", train, test, {"frozen Whisper": peers.whisper})


def encoding():
    """Images a second with the network loaded, from files of 320 pixels and of 12 megapixels."""
    from PIL import Image

    from bakeoff.objectives.preparation import Preparation
    from bakeoff.objectives.pretrained.backbone import Backbone
    from bakeoff.objectives.pretrained.images import ImageEmbedder

    small = sorted((DATA / "images" / "ants_and_bees").glob("test/*/*"))
    with tempfile.TemporaryDirectory() as folder:
        large = [Path(folder, file.name) for file in small[:32]]
        for source, file in zip(small, large, strict=False):
            Image.open(source).convert("RGB").resize((4000, 3000)).save(file, quality=90)
        for name in "facebook/dinov2-small", "microsoft/resnet-50", "microsoft/resnet-18":
            embedder, script = ImageEmbedder(Backbone.pinned(name), 224), peers.image_encoder(name)
            embedder.load(Preparation())
            ours = functools.partial(embedder.vectors, threads=len(os.sched_getaffinity(0)))
            for size, files in {"320 pixels": small, "12 megapixels": large}.items():
                rates = []
                for encode in ours, script:
                    encode(files[:2])
                    started = time.perf_counter()
                    encode(files)
                    rates.append(len(files) / (time.perf_counter() - started))
                print(
                    f"{name}, {size}: {rates[0]:.1f} a second against the script's {rates[1]:.1f}", flush=True
                )


def write_inputs(folder):
    import soundfile
    from PIL import Image

    def place(case, number, suffix):
        (path := Path(folder, case, str(number % 2), f"{number}.{suffix}")).parent.mkdir(
            parents=True, exist_ok=True
        )
        return path

    rng = np.random.default_rng(0)
    noise = rng.integers(-9000, 9000, 300 * 22050, dtype=np.int16)
    for number in range(75):
        soundfile.write(path := place("6.2 hours", number, "wav"), np.roll(noise, number), 22050)
        for copy in (number, 100 + number):
            place("12.5 hours", copy, "wav").hardlink_to(path)
    for number in range(20):
        for case in ("a clip of 1 hour", "a clip of 300 s at 192 kHz"):
            soundfile.write(place(case, number, "wav"), noise[number:9000], 8000)
        for case in ("an image of 400 megapixels", "an image of 64 megapixels"):
            Image.fromarray(rng.integers(0, 255, (32, 32), np.uint8)).save(place(case, number, "png"))
    soundfile.write(place("a clip of 1 hour", 0, "flac"), np.zeros(3600 * 8000, np.int16), 8000)
    soundfile.write(place("a clip of 300 s at 192 kHz", 0, "wav"), np.resize(noise, (57_600_000, 2)), 192_000)
    Image.new("1", (20_000, 20_000)).save(place("an image of 400 megapixels", 0, "large.png"))
    Image.new("RGBA", (8000, 8000)).save(place("an image of 64 megapixels", 0, "large.png"), compress_level=1)
    for number in range(100_001):
        place("100,001 images", number, "png").touch()
    pixels = rng.integers(0, 255, (32_552, 64, 64, 3), np.uint8)
    np.savez(Path(folder, "32,552 colour images.npz"), images=pixels, labels=pixels[:, 0, 0, 0] > 127)
    np.savez_compressed(Path(folder, "1.1 GB of pixels.npz"), images=np.zeros((1100, 1000, 1000), np.uint8))


def limits():
    with tempfile.TemporaryDirectory() as folder:
        # Elsewhere, since a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, __file__, "--write", folder], check=True)
        for path in sorted(Path(folder).iterdir()):
            kind = "audio" if "hour" in path.name or "clip" in path.name else "images"
            words = [kind, path.name, "--models", "ridge", "--trials", "1"]
            shown, _, seconds, megabytes = tune(words, folder, CAP)
            print(
                f"{path.name}: {seconds:.1f} s of CPU, {megabytes:,.0f} MB: {shown['sentence']}", flush=True
            )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write_inputs(sys.argv[2])
    else:
        for case in sys.argv[1:] or [*STUDIES, "photos", "tiles", "speakers", "encoding", "limits"]:
            study(case) if case in STUDIES else globals()[case]()
