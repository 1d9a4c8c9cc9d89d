"""Sound and images: sealed accuracy beside an untuned SVM on the same split, and input at the limits.

python benchmarks/media.py [CASE...]      by default all; `limits` needs Linux and 2 GB of disk
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CLIPS, DIGITS, SPEAKER = DATA / "audio", DATA / "images" / "mnist_5k.npz", "_([a-z]+)_"
STUDIES = {
    "audio": ["audio", CLIPS, "--time", "45s"],
    "speakers": ["audio", CLIPS, "--group", SPEAKER, "--trials", "40"],
    "images": ["images", DIGITS, "--time", "45s"],
    "images-5m": ["images", DIGITS, "--time", "5m"],
}
CAP = 4 * 2**30


def tune(words, folder, cap=None):
    """What it printed, its wall and CPU seconds, and the peak megabytes of its largest process."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [Path(sys.executable).with_name("bakeoff"), "tune", *words, "--json"],
            cwd=folder,
            env=os.environ | {"NUMBA_CACHE_DIR": str(folder)},  # As on a fresh machine.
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

        problem = objectives.Audio(CLIPS, models="svm", group=SPEAKER if SPEAKER in words else None)
        options = {"sr": problem.rate, "n_fft": 512, "hop_length": 128, "n_mels": 40}
        mfccs = [librosa.feature.mfcc(y=clip.signal * clip.peak, **options) for clip in problem.clips]
        values = np.array([[*each.mean(axis=1), *each.std(axis=1)] for each in mfccs])
        model = make_pipeline(StandardScaler(), SVC())
    y, search, sealed = problem.sealed.open().y, problem.splits.search, problem.splits.sealed
    return model.fit(values[search], y[search]).score(values[sealed], y[sealed])


def study(case):
    with tempfile.TemporaryDirectory() as folder:
        shown, seconds, _, megabytes = tune(STUDIES[case], folder)
    print(f"{case}: {shown['sentence']}\n  {seconds:.1f} s, {megabytes:,.0f} MB, {shown['trials']}")
    print(f"  {shown['winner']} {shown['score']:.3f} {np.round(shown['interval'], 3)} {shown['warnings']}")
    print("  " + ", ".join(f"{each['name']} {each['score']:.3f}" for each in shown["contenders"]), flush=True)
    print(f"  untuned SVM {untuned_svm(STUDIES[case]):.3f}", flush=True)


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
        for case in sys.argv[1:] or [*STUDIES, "limits"]:
            limits() if case == "limits" else study(case)
