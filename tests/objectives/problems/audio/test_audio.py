import json
import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives import InputError
from bakeoff.objectives.contender import OutOfTime, Run
from bakeoff.objectives.media_files import clips
from bakeoff.objectives.problems.audio.model import ClipEncoder, mel_decibels
from bakeoff.objectives.problems.audio.problem import POOLING, SPECTROGRAM

pytest.importorskip("librosa", reason="needs the extra: audio")
soundfile = pytest.importorskip("soundfile", reason="needs the extra: audio")

SPEAKER = "_([a-z]+)_"
DEFAULT = {name: default for name, (default, _) in (SPECTROGRAM | POOLING).items()}
FORMS = [("wav", 8000, 1), ("flac", 16000, 2), ("mp3", 44100, 1), ("wav", 22050, 2)]


def write_tone(path, hertz, *, rate=8000, channels=1, seconds=0.3, **options):
    tone = 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.tile(tone[:, None], channels), rate, **options)
    return Path(path)


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("audio") / "tones", np.random.default_rng(0)
    for label, hertz in (("high", 2000), ("low", 400)):
        for speaker in "abcdef":
            for take, (suffix, rate, channels) in enumerate(FORMS):
                path = root / label / f"{label}_{speaker}_{take}.{suffix}"
                pitch, seconds = hertz * rng.uniform(0.9, 1.1), rng.uniform(0.1, 0.4)
                write_tone(path, pitch, rate=rate, channels=channels, seconds=seconds)
    (root / "low" / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    return root


@pytest.fixture
def own_tones(tones):
    return Path(shutil.copytree(tones, "tones"))


@pytest.mark.parametrize(
    ("suffix", "rate", "channels", "subtype"),
    [(*form, None) for form in FORMS] + [("wav", 48000, 6, "PCM_24"), ("wav", 8000, 1, "FLOAT")],
)
def test_a_tone_is_the_same_in_any_form(suffix, rate, channels, subtype):
    path = write_tone(f"tone.{suffix}", 1000, rate=rate, channels=channels, seconds=0.5, subtype=subtype)
    clip = clips.read_clip(path, 8000)
    assert len(clip.samples) == pytest.approx(4000, abs=2)
    assert np.abs(np.fft.rfft(clip.signal, 8000)).argmax() == 1000
    assert clip.peak == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("gains", [[1, -1], [1, -0.8], [-1, 1], [1, 1, -1, -1], [0, 1, -1]])
def test_channels_in_opposite_phase_do_not_cancel(gains):
    sound = np.random.default_rng(0).uniform(-0.5, 0.5, (2000, 1))
    soundfile.write("wired.wav", sound * gains, 8000, "FLOAT")
    soundfile.write("right.wav", sound * np.abs(gains), 8000, "FLOAT")
    wired, right = (clips.read_clip(Path(name), 8000) for name in ("wired.wav", "right.wav"))
    assert wired.peak == right.peak
    np.testing.assert_array_equal(np.abs(wired.samples), np.abs(right.samples))


@pytest.mark.slow
@pytest.mark.parametrize(("spectrogram", "power"), [("power", 2), ("amplitude", 1)])
def test_the_front_end_follows_the_recipe_of_a_mel_spectrogram(spectrogram, power):
    from librosa.filters import mel
    from scipy.signal import ShortTimeFFT, get_window

    # Recomputed with SciPy's short-time transform and librosa's mel filters.
    clip = clips.Clip(np.random.default_rng(0).integers(-9000, 9000, 2000).astype(np.int16), 1.0, 8000)
    frames = ShortTimeFFT(get_window("hann", 256), 128, 8000).stft(clip.signal, p0=0, p1=16)
    expected = 20 / power * np.log10(mel(sr=8000, n_fft=256, n_mels=32) @ np.abs(frames) ** power)
    found = mel_decibels(clip, 8000, DEFAULT | {"spectrogram": spectrogram})
    np.testing.assert_allclose(found.T, expected - expected.max(), atol=1e-3)


@pytest.mark.parametrize("family", ["svm", "cnn"])
def test_silence_and_a_single_sample_have_finite_features(family):
    odd = [write_tone("silent.wav", 0), write_tone("click.wav", 900, rate=48000, seconds=2 / 48000)]
    batch = [clips.read_clip(path, 8000) for path in odd]
    assert np.isfinite(ClipEncoder(8000, 32).encode(batch, family, DEFAULT, lambda: None)).all()


def test_features_are_shared_between_trials_and_count_against_the_deadline(tones):
    problem = objectives.Audio(tones, models=["svm", "ridge"])
    svm, ridge = (problem.contenders[name] for name in ("svm", "ridge"))
    with pytest.raises(OutOfTime):
        svm.evaluate({}, Run(deadline=time.monotonic() - 1))
    features = problem.validation.source.features(svm.family, svm.starts[0])
    assert problem.validation.source.features(ridge.family, ridge.starts[0]) is features
    assert problem.validation.source.features(svm.family, svm.starts[0] | {"window_ms": 64}) is not features
    assert svm.evaluate({}).details["feature_seconds"] >= features.seconds > 0


@pytest.mark.parametrize("seed", range(3))
def test_speakers_and_copies_stay_on_one_side(own_tones, seed):
    for path in own_tones.glob("*/*_0.wav"):
        soundfile.write(path.with_suffix(".copy.flac"), *soundfile.read(path, dtype="int16"))
    for group, unit in ((SPEAKER, lambda name: name.split("_")[1]), (None, lambda name: name.split(".")[0])):
        problem = objectives.Audio(own_tones, models="ridge", group=group, split_seed=seed)
        assert ("same speakers" in problem.unseen) == (group is None)
        for one, other in [(problem.splits.search, problem.splits.sealed), *problem.splits.folds]:
            assert not {unit(problem.names[at]) for at in one} & {unit(problem.names[at]) for at in other}


def test_tune_predict_export_and_resume(own_tones, cli):
    tuning = ["tune", "audio", "tones", "--models", "svm,ridge", "--group", SPEAKER, "--workers", 0]
    shown = json.loads(cli(*tuning, "--trials", 4, "--json").out)
    assert (shown["metric"], shown["score"]) == ("accuracy", 1)
    assert shown["sentence"].startswith("not enough evidence") and "accuracy 1" in shown["sentence"]
    titles = {
        finding["title"] for finding in studies.load("tones").stored.findings if not finding["raw_rows"]
    }
    assert {f"{w} of {c}" for w in ("Waveform", "Spectrum", "Spectrogram") for c in ("low", "high")} <= titles

    write_tone("new/1.flac", 410, rate=48000)
    write_tone("new/more/2.wav", 1950, rate=6000)
    cli("export", "tones", "-o", "model")
    assert "below the model's 8,000 Hz" in cli("predict", "model", "new", "-o", "out.csv").err
    out = pd.read_csv("out.csv")
    assert list(out) == ["file", "prediction", "probability_high", "probability_low"]
    assert out.iloc[:, :2].to_numpy().tolist() == [["1.flac", "low"], ["more/2.wav", "high"]]
    assert "\nnew/1.flac,low," in cli("predict", "tones", "new/1.flac").out

    own_tones.rename("moved")
    assert "--data" in cli("resume", "tones", status=2).err
    cli("resume", "tones", "--data", "moved", "--trials", 5, "--workers", 0)
    write_tone("moved/low/low_a_0.wav", 333)
    assert "the data (class low)" in cli("resume", "tones", "--trials", 6, status=2).err


def test_every_corrupt_clip_is_named(own_tones):
    whole = (own_tones / "low/low_a_0.wav").read_bytes()
    damaged = {"empty.wav": b"", "text.mp3": b"<html>" * 99, "cut.wav": whole[: len(whole) // 2]}
    for name, content in damaged.items():
        (own_tones / "low" / name).write_bytes(content)
    with pytest.raises(InputError, match=r"low/cut\.wav.*low/empty\.wav.*low/text\.mp3"):
        objectives.Audio(own_tones, models="ridge")


def test_a_wav_written_as_a_stream_is_whole():
    content = bytearray(write_tone("tone.wav", 500).read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    Path("tone.wav").write_bytes(content)
    assert len(clips.read_clip(Path("tone.wav"), 8000).samples) == 2400


def test_the_limits_on_length(own_tones, monkeypatch):
    monkeypatch.setattr(clips, "MAX_SAMPLES", 50_000)
    with pytest.raises(InputError, match="lower --sample-rate"):
        objectives.Audio(own_tones, models="ridge")
    assert objectives.Audio(own_tones, models="ridge", sample_rate=2000).rate == 2000
    write_tone(own_tones / "low/long.flac", 0, rate=1000, seconds=301)
    with pytest.raises(InputError, match=r"long\.flac.*limit of 300 s"):
        objectives.Audio(own_tones, models="ridge")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "("}, "no regular expression"),
        ({"group": r"_(\d+)_"}, "no group in the name of 'high/high_a_0.wav'"),
        ({"group": "^([a-z]+)"}, "only 'high', 'low'"),
        ({"sample_rate": 0}, "sample rate"),
        ({"device": "gpu"}, "no device 'gpu'"),
        ({"metric": "rmse"}, "does not suit"),
    ],
)
def test_a_wrong_option_is_explained(tones, options, message):
    with pytest.raises(InputError, match=message):
        objectives.Audio(tones, models="ridge", **options)


def test_missing_extras(tones, hide_module, cli):
    hide_module("torch")
    assert list(objectives.Audio(tones).contenders) == ["svm", "ridge", "lightgbm", "baseline"]
    assert 'pip install ".[images]"' in cli("tune", "audio", tones, "--models", "cnn", status=2).err
    hide_module("librosa")
    assert 'pip install ".[audio]"' in cli("tune", "audio", tones, status=2).err


@pytest.mark.slow
def test_a_network_on_spectrograms_in_a_worker_process(tones):
    pytest.importorskip("torch", reason="needs the extra: images")
    space = {"cnn": {"epochs": {"low": 4, "high": 5}}}
    study = studies.tune(objectives.Audio(tones, models="cnn"), trials=1, space=space, progress=False)
    assert study.predict([write_tone("new.wav", 420)])["prediction"].tolist() == ["low"]


@pytest.mark.slow
def test_spoken_digits(real_data):
    problem = objectives.Audio(real_data / "audio", models="svm")
    assert studies.tune(problem, trials=3, workers=0, progress=False).verdict.score >= 0.9
