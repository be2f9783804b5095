"""Finishing a regressor's ensemble, and telling whether one reservoir would do better."""

import dataclasses

import numpy as np

from echolet._support.threads import one_blas_thread
from echolet.data.dataset import Dataset, joined
from echolet.engine.generations import block_bounds
from echolet.engine.probes import best_probe
from echolet.models.notices import SeenInputs
from echolet.models.regressor.ensemble import Ensemble
from echolet.models.regressor.extension import taken_in
from echolet.models.regressor.fitted import RegressorFit
from echolet.models.regressor.inlet import Trail
from echolet.models.regressor.lineages import Lineages, Material
from echolet.models.regressor.outset import Outset, measured_memory
from echolet.models.regressor.position import Position
from echolet.models.regressor.probe import Probe
from echolet.models.regressor.task import Regression
from echolet.models.regressor.uncertainty import Uncertainty
from echolet.reservoirs import Reservoir
from echolet.validation.losses import Loss

# The held-out rows also chose the inputs and the ridge, and lay among the training rows and not after them.
_OPTIMISM = 1.15
# Averaging lowers a lone lineage's error, so a single reservoir has to leave clearly less of the variance than that.
_PLAIN_EDGE = 0.7


def better_reservoir(task: Regression, units: int, lineages: Lineages) -> Reservoir | None:
    """The best of a few plain reservoirs, if it clearly beats the first lineage on the same kind of folds.

    That is so where the data has next to no noise, as in the field's synthetic tasks.
    """
    bounds = block_bounds(np.bincount(task.usable, minlength=len(task.drive)), np.flatnonzero(task.restart))
    blocks = np.split(task.usable, np.searchsorted(task.usable, bounds))
    if not all(map(len, blocks)):
        return None
    reservoir, score = best_probe(task, units, [(np.setdiff1d(task.usable, held), held) for held in blocks])
    material = lineages.material
    targets, estimates = material.targets, lineages.held_out[0]
    known = np.asarray(~np.isnan(targets).all(axis=1))
    held = np.split(np.arange(len(targets)), block_bounds(known, material.window.starts))
    r2 = np.mean([Loss("mse").score(targets[rows], estimates[rows])[1] for rows in held])
    return reservoir if 1 - score.r2 < _PLAIN_EDGE * (1 - r2) else None


def ensemble_fit(given: Dataset, lineages: Lineages) -> RegressorFit:
    material = lineages.material
    reservoir, rest, sums, judged = lineages.grown_to(lineages.size.lineages).joined()
    inlet, whole, targets = material.inlet, material.whole, material.targets
    width, network = judged.coef.shape[1], reservoir.network_
    ensemble = Ensemble(sums, lineages.count, Position(rest, np.empty(0), 0))
    unfinished = RegressorFit(
        reservoir,
        lineages.scaling,
        judged,
        given.targets[0].layout,
        float(np.median([member.ridge for member in sums])),
        material.washout,
        int(np.isnan(joined(given.targets)).any(axis=1).sum()),
        seen=SeenInputs.of(whole),
        inlet=inlet,
        outset=Outset(rest),
    )
    if material.earlier:
        ensemble = taken_in(unfinished, ensemble, whole.head(material.earlier), unfinished.rest())
    last, lanes = unfinished.scaled(whole.inputs[-1].values), network.lanes(rest[None])
    lanes.skip(last)
    ensemble = dataclasses.replace(
        ensemble, end=Position(lanes.states[0], np.empty(0), len(last), None, material.trail)
    )
    with one_blas_thread():
        readout, members = ensemble.readouts(width)
    memory, held_out = 0, lineages.held_out
    if material.washout:
        errors = np.nanmean((held_out.mean(axis=0) - targets) ** 2, axis=0)
        memory = measured_memory(network, rest, readout, unfinished.scaled(max(whole.inputs, key=len).values), errors)
    held_targets = np.where(np.arange(len(targets))[:, None] >= lineages.last_blocks, targets, np.nan)
    return dataclasses.replace(
        unfinished,
        readout=readout,
        outset=Outset(rest, memory, _trail(material)),
        ensemble=ensemble,
        uncertainty=Uncertainty.of(held_out, targets, members, _OPTIMISM).floored_for(joined(given.targets)),
        probe=Probe.of(material.window, held_targets, judged),
    )


def _trail(material: Material) -> Trail | None:
    pace, records = material.inlet.pace, material.whole.inputs
    if len(records) > 1 or not (pace.dated and pace.counts_absent):
        return None
    return Trail.of(records[0].values, material.trail.time)
