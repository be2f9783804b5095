import numpy as np
import pandas as pd
import pytest
from scipy import stats

from echolet.papers.separation import separation_figures

approx = pytest.approx


@pytest.fixture(scope="module")
def figures():
    """With fewer lags and exponents, to be quick."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("echolet.papers.separation._LONG_LAGS", range(1, 21, 7))
        patch.setattr("echolet.papers.separation._SHORT_LAGS", range(1, 9))
        patch.setattr("echolet.papers.separation.EXPONENTS", (0.5,))
        yield {figure.number: figure for figure in separation_figures(samples=4000)}


def hankel(rho, lag, even_moment):
    orders = np.add.outer(*[np.arange(lag + 1)] * 2)
    return np.vectorize(lambda k: 0.0 if k % 2 else rho**k * even_moment(k))(orders)


def dominance(matrix):
    return np.linalg.eigvalsh(matrix)[-1] / np.trace(matrix)


def test_figure_1(figures):
    found = figures[1].data.query("rho == 1 and T == 8").set_index("eigenvalue").log10
    values = np.linalg.eigvalsh(hankel(1, 8, stats.norm.moment))
    assert [found["smallest"], found["largest"]] == approx(np.log10(values[[0, -1]]), rel=1e-6)


@pytest.mark.parametrize(("number", "law"), [(2, stats.norm()), (4, stats.semicircular(scale=2))])
def test_figures_2_and_4(figures, number, law):
    moments = {k: law.moment(k) for k in range(0, 17, 2)}
    rows = figures[number].data.query("T == 8")
    assert rows.dominance.tolist() == approx([dominance(hankel(rho, 8, moments.get)) for rho in rows.rho])


def test_figures_3_and_6_run_from_one_unit_to_the_limit(figures):
    symmetric, iid = (figures[n].data.query("T == 6").set_index("N").dominance for n in (3, 6))
    assert [symmetric[1], iid[1]] == approx([dominance(hankel(1, 6, stats.norm.moment))] * 2)
    limit = dominance(hankel(2, 6, stats.semicircular.moment))
    assert [symmetric[10_000], iid[10_000]] == approx([limit, 1 / 7], abs=1e-3)


@pytest.mark.parametrize(("number", "last"), [(5, 2 + 1 / 50), (8, 1 + 2 / 50**2)])
def test_figures_5_and_8(figures, number, last):
    corner = 1 if number == 5 else 1 / 50
    expected = dominance(np.array([[1, 0, corner], [0, 1, 0], [corner, 0, last]]))
    assert figures[number].data.query("N == 50 and T == 2").dominance.item() == approx(expected)


def test_figure_7_has_the_corrected_power(figures):
    for rho, lag, found in figures[7].data.itertuples(index=False):
        assert found == approx(dominance(np.diag(rho ** (2.0 * np.arange(lag + 1)))))


def test_figure_9_for_the_fourth_power_of_a_normal(figures):
    def below(level):
        return stats.chi2(1).cdf(np.sqrt(np.maximum(level, 0)))

    panels = dict(list(figures[9].data.query("series == 'a'").groupby("panel")))
    density, tail, eta = (panels[name][["x", "y"]].to_numpy().T for name in ("density", "log tail", "minus eta"))
    assert density[1] == approx((below(density[0] + 0.025) - below(density[0] - 0.025)) / 0.05)
    assert tail[1] == approx(np.log(1 - below(3 + tail[0]) + below(3 - tail[0])))
    assert eta[1] == approx(-np.minimum((eta[0] / 24) ** 2, (eta[0] / 24) ** 0.5))


@pytest.mark.parametrize(
    ("units", "ensemble", "mean"),
    [
        (10, "iid", 10.361510614363438),
        (50, "iid", 50.350400707478461),
        (10, "symmetric", 14.080868135502769),
        (50, "symmetric", 69.962463214845908),
    ],
)
def test_the_draws_of_figures_10_and_11_have_the_exact_moments(figures, units, ensemble, mean):
    density, tail = (figures[n].data.query(f"N == {units} and ensemble == '{ensemble}'") for n in (10, 11))
    assert density.exact_mean.iloc[0] == approx(mean, rel=1e-12)
    assert np.trapezoid(density.density, density.squared_distance) == approx(1, abs=0.02)
    assert np.average(density.squared_distance, weights=density.density) == approx(mean, rel=0.05)
    variance = np.trapezoid(2 * tail.t * np.exp(tail.log_tail), tail.t)
    assert variance == approx(density.exact_variance.iloc[0], rel=0.2)


@pytest.mark.parametrize("number", [1, 3, 5, 9, 10, 11])
def test_each_layout_draws(figures, number):
    assert figures[number].png().startswith(b"\x89PNG")


def test_the_command(command, tmp_path):
    ran = command("reproduce", "separation", "--figure", 7, "--out", "paper")
    assert ran.status == 0, ran.err
    assert "Chosen" in ran.out
    assert sorted(path.name for path in (tmp_path / "paper").iterdir()) == ["figure-07.csv", "figure-07.png"]
    assert pd.read_csv("paper/figure-07.csv").query("rho == 1 and T == 15").dominance.item() == approx(1 / 16)


@pytest.mark.parametrize("words", [("--figure", 12), ("--samples", 5)])
def test_bad_options(command, tmp_path, words):
    ran = command("reproduce", "separation", *words)
    assert (ran.status, list(tmp_path.iterdir())) == (1, [])
    assert words[0].strip("-") in ran.err
