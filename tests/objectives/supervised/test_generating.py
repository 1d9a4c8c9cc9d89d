import numpy as np
import pandas as pd
import pytest

from bakeoff import studies
from bakeoff.objectives import InputError, Table, bundle
from bakeoff.objectives.contender import Run
from bakeoff.objectives.families.baseline import Constant
from bakeoff.objectives.predictors.with_features import WithFeatures
from bakeoff.objectives.supervised.generating import generate

EVERYTHING = {"pairs": True, "crosses": True}
FILLER = [
    first + second for first in ("ba", "lo", "mi", "te", "su") for second in ("rin", "dol", "vek", "mut")
]


def shop(rows=900, seed=0):
    """The target adds a word's effect, a ratio's, a store's among 300 and a code's among 40."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(0).normal(size=340)
    size, ratio = np.exp(rng.normal(size=rows)), np.exp(0.1 * rng.normal(size=rows))
    store, code, liked = rng.integers(300, size=rows), rng.integers(40, size=rows), rng.integers(2, size=rows)
    reviews = [" ".join([*rng.choice(FILLER, 4), ["awful", "superb"][each]]) for each in liked]
    y = 2 * liked + 10 * ratio + effects[store] + effects[300 + code]
    columns = {"review": reviews, "debt": size * ratio, "assets": size, "code": code * 37 % 41}
    return pd.DataFrame(columns | {"store": [f"S{each}" for each in store], "y": y})


def widened(problem, rows, y=None):
    train = problem.validation.rows(problem.dataset.encoded, rows)
    train.y = train.y if y is None else y
    return generate(train, EVERYTHING, Run())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:store")
def test_a_study_uses_words_pairs_and_codes_and_names_them(tmp_path):
    problem, new = Table(shop(), "y", models="lightgbm"), shop(300, seed=1)
    plain = problem.contenders["lightgbm"].evaluate({"pairs": False, "crosses": False}).value
    assert problem.contenders["lightgbm"].evaluate(EVERYTHING).value < 0.9 * plain < 0.9 * 0.8 * new.y.std()

    study = studies.tune(problem, trials=3, workers=0, progress=False)

    assert np.sqrt(np.mean((study.model.predict(new) - new.y) ** 2)) < 0.55 * new.y.std()
    assert study.model.predict(new[:1]) == pytest.approx(study.model.predict(new)[:1])
    page = study.report(tmp_path / "page.html").read_text(encoding="utf-8")
    assert "debt / assets" in page or "assets / debt" in page
    assert "superb" in page


def test_stored_generators_give_the_same_columns():
    problem = Table(shop(), "y", models="ridge")
    fitted = widened(problem, problem.splits.search).wrap(Constant([0.0]))
    loaded = WithFeatures.from_state(bundle.unpack(bundle.pack(fitted.state())))
    sealed = problem.dataset.encoded.take(problem.splits.sealed)
    assert np.array_equal(loaded.inputs(sealed), fitted.inputs(sealed), equal_nan=True)


@pytest.mark.parametrize("split", ["group", "order_by"])
def test_no_row_learns_from_its_own_group_or_from_later_rows(split):
    """Each visit's rows share a label, a text and a store, and tell nothing of another visit's."""
    visits = shop(300).assign(y=np.random.default_rng(3).normal(size=300), visit=range(300))
    visits["store"] = visits.visit.map("S{}".format)
    table = visits.loc[visits.index.repeat(4)].assign(debt=np.random.default_rng(4).random(1200))
    problem = Table(table, "y", models="ridge", **{split: "visit"})

    train = widened(problem, problem.splits.search).train

    columns = np.nan_to_num(train.values)
    assert columns.shape[1] > 8
    assert np.abs(np.corrcoef(columns[:, columns.std(axis=0) > 0].T, train.y)[-1, :-1]).max() < 0.3


def test_a_family_sees_a_long_list_pooled_beside_its_target_means():
    problem = Table(shop(3000)[["store", "y"]], "y", models="ridge", shuffle=True)
    train = generate(problem.validation.rows(problem.dataset.encoded, problem.splits.search), {}, Run()).train
    assert train.levels == [251, 0, 0]
    assert train.values[:, 0].max() == 250
    assert np.corrcoef(train.values[:, 2], train.y)[0, 1] > 0.3


def test_the_user_overrules_the_kind_of_a_column():
    problem = Table(shop(), "y", models="ridge", text="store", categories=["code", "review"])
    kinds = {encoder.column: encoder.kind for encoder in problem.encoder.encoders}
    assert (kinds["store"], kinds["code"], kinds["review"]) == ("text", "category", "category")
    with pytest.raises(InputError, match="'code' cannot be"):
        Table(shop(), "y", text="code", categories="code")
    with pytest.raises(InputError, match="'y' cannot also be"):
        Table(shop(), "y", text="y")


@pytest.mark.parametrize("classes", [2, 4])
def test_text_alone_is_enough(classes):
    table = shop(300)[["review"]].assign(y=[f"class{at % classes}" for at in range(300)])
    table["review"] += table.y.map(lambda label: f" about {FILLER[int(label[-1])]}ness")
    model = studies.tune(Table(table, "y", models="ridge"), trials=1, workers=0, progress=False).model
    assert model.score(table, table.y) > 0.95
    assert model.fit(table[:200], table.y[:200]).score(table[200:], table.y[200:]) > 0.9
    assert len(model.predict(pd.DataFrame({"review": [None, "", "unheard of"]}))) == 3
