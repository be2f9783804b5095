"""``echolet separation``: what random linear reservoirs keep apart."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from echolet._support.checks import check_choice, check_integer
from echolet.cli.arguments import Json
from echolet.cli.generators import Generator, load_generator
from echolet.cli.terminal import show, tell

_MOST_VALUES = 1000
_GENERATED_SAMPLES = 200


def _values(option: str, text: str, kind: type) -> list[Any]:
    try:
        first, dots, last = text.partition("..")
        values = range(int(first), int(last) + 1) if dots else [kind(word) for word in text.split(",")]
    except ValueError:
        values = []
    if not values or values[_MOST_VALUES:]:
        raise ValueError(
            f"--{option} {text} is not allowed: give one {'whole ' * (kind is int)}number, or up to "
            f"{_MOST_VALUES:,} as a list such as 2,5,10 or a range such as 1..12."
        )
    return list(values)


def separation(
    weights: Annotated[
        str,
        typer.Option(help="iid, symmetric, orthogonal or ring. One unit: gaussian, rademacher, uniform, semicircle."),
    ] = "iid",
    units: Annotated[str | None, typer.Option(metavar="N", help="100 unless given.")] = None,
    lags: Annotated[str, typer.Option(metavar="T", help="The longest lag.")] = "10",
    scale: Annotated[
        str,
        typer.Option(metavar="S", help="The radius. For iid or symmetric, a weight's deviation times units^exponent."),
    ] = "1",
    exponent: Annotated[float, typer.Option(help="See --scale.")] = 0.5,
    samples: Annotated[int | None, typer.Option(help="Estimate from this many draws, past the exact limit.")] = None,
    draws: Annotated[int | None, typer.Option(help="Also give the dominance of this many single reservoirs.")] = None,
    generator: Generator = None,
    seed: Annotated[int, typer.Option(help="Seeds those draws.")] = 0,
    as_json: Json = False,
    chart: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw a .png, .svg, .pdf or .html.")] = None,
    leak_rate: Annotated[float, typer.Option(help="The share of a state that is renewed at each step.")] = 1,
    input_distribution: Annotated[str, typer.Option(help="Of the input weights: ones, sign or uniform.")] = "ones",
    channels: Annotated[int, typer.Option(help="How many inputs there are.")] = 1,
    connectivity: Annotated[float, typer.Option(help="The chance that an iid or symmetric weight is present.")] = 1,
    law: Annotated[
        str, typer.Option(help="Of those weights: gaussian, rademacher, uniform or semicircle.")
    ] = "gaussian",
) -> None:
    """The separation spectrum of random linear reservoirs.

    For a sweep, give one of --units, --lags and --scale a list (2,5,10) or a range (1..12).
    """
    grid = {
        "units": _values("units", "100" if units is None else units, int),
        "lags": _values("lags", lags, int),
        "scale": _values("scale", scale, float),
    }
    swept = [name for name, values in grid.items() if len(values) > 1]
    if len(swept) > 1:
        raise ValueError(f"--{swept[0]} and --{swept[1]} both hold several values. Sweep one of them at a time.")

    from echolet.theory import ensembles, moments, sweeps

    laws: list[ensembles.AnyEnsemble]
    if generator:
        if weights != "iid":
            raise ValueError("--generator takes the place of --weights. Give one of them.")
        weights, samples = "generated", _GENERATED_SAMPLES if samples is None else samples
    else:
        check_choice("weights", weights, [*ensembles.GAUSSIANS, *ensembles.ISOMETRIES, *ensembles.LAWS])
    if weights == "ring" and input_distribution == "ones":
        tell("With input weights of 1, all units of a ring hold the same value. Try --input-distribution sign.")
    usual = {"leak_rate": 1, "input_distribution": "ones", "channels": 1, "connectivity": 1, "law": "gaussian"}
    given = dict(zip(usual, (leak_rate, input_distribution, channels, connectivity, law), strict=True))
    feed: dict[str, Any] = {"leak_rate": leak_rate, "input_distribution": input_distribution}
    feed["input_scaling"] = [1] * check_integer("channels", channels, 1, _MOST_VALUES)
    gaussian = connectivity == 1 and law == "gaussian"
    if weights in ensembles.GAUSSIANS:
        other = partial(ensembles.NonGaussian, law=law, connectivity=connectivity, symmetric=weights == "symmetric")
        kind: Any = ensembles.GAUSSIANS[weights] if gaussian else other
        laws = [kind(n, each, exponent) for n in grid["units"] for each in grid["scale"]]
    elif not gaussian:
        raise ValueError("--connectivity and --law are for iid or symmetric weights.")
    elif generator or weights in ensembles.ISOMETRIES:
        if exponent != 0.5:
            raise ValueError(f"--exponent is for iid or symmetric weights. For {weights} ones, --scale is the radius.")
        kind = partial(ensembles.Generated, load_generator(generator)) if generator else ensembles.ISOMETRIES[weights]
        laws = [kind(n, each) for n in grid["units"] for each in grid["scale"]]
    elif units is None or grid["units"] == [1]:
        laws, grid["units"] = [ensembles.Scalar(weights, each) for each in grid["scale"]], [1]
    else:
        raise ValueError(f"--weights {weights} is a law for one unit. Drop --units, or choose iid or symmetric.")
    if chart:
        from echolet.charts import pictures
        from echolet.report import spectrum_charts as charts

        pictures.check_chart_path(chart)
        if (samples is not None or draws is not None) and not swept:
            raise ValueError(
                "--chart with --samples or --draws needs a sweep: sampling gives only the extreme eigenvalues."
            )

    fixed = {name: values[0] for name, values in grid.items() if name not in swept}
    fixed |= {"exponent": exponent} if weights in ensembles.GAUSSIANS else {}
    fixed |= {name: value for name, value in given.items() if value != usual[name]}
    said = (f"{name.replace('_', ' ')} {v if isinstance(v, str) else format(v, 'g')}" for name, v in fixed.items())
    title = ", ".join([f"{weights} weights", *said])
    found: dict[str, Any] = {"weights": weights, **fixed, "samples": samples}
    if swept or samples is not None or draws is not None:
        table = sweeps.separation_sweep(laws, grid["lags"], samples=samples, draws=draws, random_state=seed, **feed)
        found["rows"] = table.to_dict("records")
        text = table.drop(columns=list(fixed), errors="ignore").to_string(index=False, float_format="{:.6g}".format)
        drawing = charts.sweep_chart(table, swept[0], title) if chart else None
    else:
        matrix = moments.moment_matrix(ensembles.check_exact_ensemble(laws[0]), fixed["lags"], **feed)
        found |= {name: getattr(matrix, name) for name in sweeps.FIGURES} | {"eigenvalues": matrix.eigenvalues.tolist()}
        lines = [f"{rank:4}  {value:.10g}" for rank, value in enumerate(matrix.eigenvalues[::-1], 1)]
        ratio = f"Dominance ratio {matrix.dominance:.6g}; the best possible is {1 / len(lines):.6g}."
        text = "\n".join(["rank  eigenvalue", *lines, "", ratio])
        drawing = charts.spectrum_chart(matrix.eigenvalues, title) if chart else None
    show(json.dumps(found, indent=2) if as_json else f"{title}\n\n{text}")
    if chart and drawing is not None:
        pictures.write_chart(drawing, chart)
        tell(f"The chart is in {chart}")
