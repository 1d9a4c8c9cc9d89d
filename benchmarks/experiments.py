"""A/B tests and served bandits: error rates, agreement with peers, speed, and intervals from logs.

python benchmarks/experiments.py [errors] [agreement] [speed] [logs] [--tests 2000] [--rows 10000000]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bakeoff import objectives, studies

PEOPLE = 4000


def arms_of(rng, size=PEOPLE, shares=(0.5, 0.5)):
    return rng.choice(len(shares), size, p=shares)


def one_look(rng, effect, size=PEOPLE, rate=0.1):
    arm = arms_of(rng, size)
    return pd.DataFrame({"arm": arm, "y": rng.random(size) < rate * (1 + effect * arm)}), {}


def rare_events(rng, effect):
    return one_look(rng, effect, rate=0.002)


def daily_looks(rng, effect):
    rows, _ = one_look(rng, effect, size=14 * 500)
    return rows.assign(day=np.arange(len(rows)) // 500), {"sequential": True, "date": "day"}


def repeated_users(rng, effect, people=PEOPLE):
    """Some come far more often than others, and each has a chance of buying of their own."""
    arm, appetite = arms_of(rng, people), rng.beta(0.5, 4.5, people)
    user = rng.permutation(np.repeat(np.arange(people), rng.geometric(0.25, people)))
    bought = rng.random(len(user)) < appetite[user] * (1 + effect * arm[user])
    return pd.DataFrame({"user_id": user, "arm": arm[user], "y": bought.astype(int)}), {}


def repeated_users_daily(rng, effect):
    rows, _ = repeated_users(rng, effect)
    return rows.assign(day=rng.integers(14, size=len(rows))), {"sequential": True, "date": "day"}


def ratios(rng, effect):
    rows, _ = repeated_users(rng, effect)
    rows["revenue"] = rows.y * rng.lognormal(3, 0.7, len(rows))
    people = rows.groupby(["user_id", "arm"]).revenue.agg(revenue="sum", visits="size")
    return people, {"outcome": "revenue/visits"}


def five_outcomes(rng, effect):
    rows, _ = one_look(rng, effect)
    others = {f"y{at}": rng.exponential(size=len(rows)) for at in range(4)}
    return rows.assign(**others), {"outcome": ["y", *others]}


def four_arms(rng, effect):
    arm = arms_of(rng, 2 * PEOPLE, [0.25] * 4)
    return pd.DataFrame({"arm": arm, "y": rng.random(len(arm)) < 0.1 * (1 + effect * (arm == 1))}), {}


def heavy_tails(rng, effect, shares=(0.5, 0.5), **options):
    arm = arms_of(rng, shares=shares)
    rows = pd.DataFrame({"arm": arm, "y": rng.lognormal(0, 2, PEOPLE) * (1 + effect * arm)})
    return rows, {"split": dict(enumerate(shares)), **options}


def covariate(rng, effect):
    arm, before = arms_of(rng), rng.normal(size=PEOPLE)
    y = 5 * (1 + effect * arm) + 0.7 * before + 0.51**0.5 * rng.normal(size=PEOPLE)
    return pd.DataFrame({"arm": arm, "before": before, "y": y}), {"covariate": "before"}


def segments(rng, effect):
    rows, _ = one_look(rng, 0, size=2 * PEOPLE)
    rows["region"] = rng.integers(8, size=len(rows))
    rows["y"] |= rng.random(len(rows)) < effect / 9 * rows.arm * (rows.region == 0)
    return rows, {"by": "region"}


DESIGNS = {
    "one look": (one_look, 0.3),
    "rare events (0.2%)": (rare_events, 2),
    "14 daily looks": (daily_looks, 0.3),
    "repeated users": (repeated_users, 0.3),
    "repeated users, daily looks": (repeated_users_daily, 0.3),
    "revenue a visit": (ratios, 0.3),
    "five outcomes": (five_outcomes, 0.3),
    "four arms": (four_arms, 0.3),
    "heavy tails": (heavy_tails, 0.5),
    "heavy tails, capped at 99%": (partial(heavy_tails, cap="99%"), 0.5),
    "heavy tails, 90/10": (partial(heavy_tails, shares=(0.9, 0.1)), 0.5),
    "covariate": (covariate, 0.013),
    "eight segments": (segments, 1),
}


def claims(design, effect, seed):
    """Whether the test makes any claim, and whether it finds the true effect."""
    rows, options = DESIGNS[design][0](np.random.default_rng([seed, bool(effect), *design.encode()]), effect)
    test = objectives.ab_test(rows, **{"arm": "arm", "outcome": "y"} | options)
    first = test.outcomes[0]
    if first.segments:
        return any(each.differs for each in first.segments), bool(first.segments[0].differs)
    if first.history:  # One stops at the first clear look.
        results = (look.comparisons[0].result for look in first.history)
        stopped = next((each for each in results if each != "unclear"), None)
        return stopped is not None, stopped == "better"
    return bool(test.winner or test.ship), test.ship == "1"


def errors(arguments):
    count = arguments.tests
    print(f"{count:,} tests each; a rate of 5% has a standard error of {(0.0475 / count) ** 0.5:.2%}.")
    print("| design | false claims | true lift | power |\n|---|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for design, (_, effect) in DESIGNS.items():
            same, better = (
                np.mean(list(pool.map(partial(claims, design, each), range(count), chunksize=50)), axis=0)
                for each in (0, effect)
            )
            print(f"| {design} | {same[0]:.1%} | {100 * effect:+g}% | {better[1]:.0%} |", flush=True)


def agreement(arguments):
    import statsmodels.formula.api as formulas
    import tea_tasting as tt

    def line(name, own, theirs):
        print(
            f"| {name} | "
            + " | ".join(f"{a:.6g} and {b:.6g}" for a, b in zip(own, theirs, strict=True))
            + " |"
        )

    def figures(rows, **options):
        found = objectives.ab_test(rows, arm="arm", **options).outcomes[0].comparisons[0]
        return found.difference, found.interval[1], found.p_value, found.lift_interval[1]

    def teas(rows, metric):
        found = metric.analyze(rows, 0, 1, "arm")
        return found.effect_size, found.effect_size_ci_upper, found.pvalue, found.rel_effect_size_ci_upper

    rng = np.random.default_rng(0)
    print("| ours and the peer's | difference | upper end | p | lift's upper end |\n|---|---|---|---|---|")
    rates = one_look(rng, 0.1, size=20_000)[0].astype(int)
    line("a rate, tea-tasting", figures(rates, outcome="y"), teas(rates, tt.Mean("y")))
    people = ratios(rng, 0.1)[0].reset_index()
    line(
        "a mean, tea-tasting",
        figures(people, outcome="revenue", per_row=True),
        teas(people, tt.Mean("revenue")),
    )
    ratio = tt.RatioOfMeans("revenue", "visits")
    line("a ratio, tea-tasting", figures(people, outcome="revenue/visits"), teas(people, ratio))
    rows = covariate(rng, 0.01)[0]
    line(
        "CUPED, tea-tasting",
        figures(rows, outcome="y", covariate="before"),
        teas(rows, tt.Mean("y", "before")),
    )
    visits = repeated_users(rng, 0.1)[0]
    fit = formulas.ols("y ~ arm", visits).fit(cov_type="cluster", cov_kwds={"groups": visits.user_id})
    theirs = fit.params["arm"], fit.conf_int()[1]["arm"], fit.pvalues["arm"]
    line("repeated users, statsmodels", figures(visits, outcome="y")[:3], theirs)

    def variance(rows, **options):
        found = objectives.ab_test(rows, arm="arm", outcome="y", **options)
        return found.outcomes[0].comparisons[0].standard_error ** 2

    tables = [covariate(rng, 0)[0] for _ in range(100)]
    left = np.mean([variance(rows, covariate="before") / variance(rows) for rows in tables])
    print(f"A covariate with correlation 0.7 leaves {left:.3f} of the variance.")


TEA_TASTING = """
import tea_tasting as tt
{people}
print(tt.Experiment(revenue=tt.RatioOfMeans("revenue", "visits"), variant="arm").analyze(people))
"""
PEERS = {
    "tea-tasting on pandas": TEA_TASTING.format(
        people="""import pandas as pd
rows = pd.read_csv("visits.csv", usecols=["user_id", "arm", "revenue"])
people = rows.groupby(["user_id", "arm"], as_index=False).revenue.agg(revenue="sum", visits="size")"""
    ),
    "tea-tasting on Polars": TEA_TASTING.format(
        people="""import polars as pl
rows = pl.scan_csv("visits.csv")
people = rows.group_by("user_id", "arm").agg(pl.col("revenue").sum(), visits=pl.len()).collect()"""
    ),
    "statsmodels": """
import pandas as pd, statsmodels.api as sm
rows = pd.read_csv("visits.csv", usecols=["user_id", "arm", "revenue"])
model = sm.OLS(rows.revenue, sm.add_constant((rows.arm == "new").astype(float)))
print(model.fit(cov_type="cluster", cov_kwds={"groups": pd.factorize(rows.user_id)[0]}).pvalues)
""",
}


def write_visits(path, rows, *, has_text_ids):
    rng, people = np.random.default_rng(0), rows // 5
    user, appetite = rng.integers(people, size=rows), rng.beta(1, 9, people)
    bought = rng.random(rows) < appetite[user]
    ids = [f"{each:016x}" for each in rng.integers(2**63, size=people)] if has_text_ids else np.arange(people)
    columns = {
        "user_id": pa.array(ids).take(user),
        "day": np.datetime64("2026-03-01") + np.sort(rng.integers(14, size=rows)),
        "arm": pa.array(["control", "new"]).take(rng.integers(2, size=people)[user]),
        "bought": bought.astype(int),
        "revenue": (bought * rng.lognormal(3, 1, rows)).round(2),
        "spent_before": (100 * appetite).round(2)[user],
    }
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def speed(arguments):
    """Whole processes, in turns; the median of five. Only bakeoff has to find the person's column."""
    call = 'from bakeoff import objectives; objectives.ab_test("visits.csv", arm="arm", outcome="revenue")'
    commands = {
        "bakeoff ab": [
            Path(sys.executable).with_name("bakeoff"),
            "ab",
            "visits.csv",
            "--arm=arm",
            "--outcome=revenue",
        ],
        **{name: [sys.executable, "-c", code] for name, code in {"ab_test": call, **PEERS}.items()},
    }
    print(f"| rows | identifiers | {' | '.join(commands)} |\n|{'---|' * (len(commands) + 2)}")
    for rows, has_text_ids in (arguments.rows // 10, False), (arguments.rows, False), (arguments.rows, True):
        with tempfile.TemporaryDirectory() as folder:
            write_visits(Path(folder, "visits.csv"), rows, has_text_ids=has_text_ids)
            seconds = {name: [] for name in commands}
            for _ in range(5):
                for name, command in commands.items():
                    began = time.perf_counter()
                    subprocess.run(command, cwd=folder, check=True, capture_output=True)
                    seconds[name].append(time.perf_counter() - began)
        medians = " | ".join(f"{np.median(each):.1f} s" for each in seconds.values())
        print(f"| {rows:,} | {'text' if has_text_ids else 'numbers'} | {medians} |", flush=True)


RATES = {"a": 0.05, "b": 0.1, "c": 0.15, "d": 0.2, "e": 0.35}
TARGET = {"a": 0.4, "b": 0.1, "c": 0.1, "d": 0.1, "e": 0.3}


def served_log(name, seed, visits=1500, workers=4):
    """Whether evaluate answers, whether its interval holds what TARGET would have earned, and its error."""
    rng, log, truths = np.random.default_rng([seed, 1]), [], []
    policies = [
        objectives.BanditPolicy(name, list(RATES), min_probability=0.04).seed([seed, 2, at])
        for at in range(workers)
    ]
    for visit in range(visits):
        in_stock = [arm for arm in RATES if arm < "d" or rng.random() < 0.6]
        key = f"{seed} {rng.integers(visits // 4)}" if visit % 2 else None
        for each in policies[rng.integers(workers)].decide(available=in_stock, k=2, key=key):
            log.append(each | {"reward": int(rng.random() < RATES[each.arm])})
            policies[rng.integers(workers)].update(each.arm, log[-1]["reward"])
        truths.append(np.average([RATES[arm] for arm in in_stock], weights=[TARGET[arm] for arm in in_stock]))
        if visit % 100 == 99:
            texts = [policy.experience() for policy in policies]
            for policy in policies:
                policy.merge(*texts)
    columns = {"action": "arm", "reward": "reward", "propensity": "probability", "position": "position"}
    result = studies.evaluate(pd.DataFrame(log), **columns, policy=TARGET)
    low, high = result.estimates["dr"].interval
    return result.reliable, low <= np.mean(truths) <= high, result.estimates["dr"].value - np.mean(truths)


def logs(arguments):
    count = arguments.tests // 10
    print(f"| {count} logs of | answered | interval holds the truth | bias |\n|---|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for name in "thompson", "ucb", "softmax":
            found = np.array(list(pool.map(partial(served_log, name), range(count))))
            answered, held, bias = found.mean(axis=0)
            error = found[:, 2].std() / count**0.5
            print(f"| {name} | {answered:.1%} | {held:.1%} | {bias:+.4f} ± {error:.4f} |", flush=True)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (errors, agreement, speed, logs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--tests", type=int, default=2000)
    parser.add_argument("--rows", type=int, default=10_000_000)
    given = parser.parse_args()
    for part in given.parts or parts:
        parts[part](given)
