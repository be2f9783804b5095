"""How well random reservoirs keep different inputs apart: exactly for linear units, and in the limit for tanh."""

from echolet.theory.bounds import (
    Statement,
    best_symmetric_scale,
    dominance_bounds,
    entry_bounds,
    growth_bounds,
    large_size_limits,
    long_lag_limits,
    spectrum_bounds,
)
from echolet.theory.concentration import Concentration, Enclosure, partition_norm
from echolet.theory.draws import SampledDominance, sample_dominance
from echolet.theory.ensembles import IID, Generated, NonGaussian, Orthogonal, Ring, Scalar, Symmetric
from echolet.theory.moments import MomentMatrix, expected_squared_distance, moment_matrix
from echolet.theory.probability import (
    SeparationProbability,
    admissible_constant,
    guaranteed_scale,
    root_bound,
    separation_probability,
)
from echolet.theory.sampling import (
    HeavyTailWarning,
    SampledDistance,
    SampledMatrix,
    sample_moment_matrix,
    sample_squared_distance,
)
from echolet.theory.sweeps import separation_sweep
from echolet.theory.tanh import mean_field_distance, sample_tanh_distance
from echolet.theory.variance import squared_distance_variance, variance_polynomial

__all__ = [
    "IID",
    "Concentration",
    "Enclosure",
    "Generated",
    "HeavyTailWarning",
    "MomentMatrix",
    "NonGaussian",
    "Orthogonal",
    "Ring",
    "SampledDistance",
    "SampledDominance",
    "SampledMatrix",
    "Scalar",
    "SeparationProbability",
    "Statement",
    "Symmetric",
    "admissible_constant",
    "best_symmetric_scale",
    "dominance_bounds",
    "entry_bounds",
    "expected_squared_distance",
    "growth_bounds",
    "guaranteed_scale",
    "large_size_limits",
    "long_lag_limits",
    "mean_field_distance",
    "moment_matrix",
    "partition_norm",
    "root_bound",
    "sample_dominance",
    "sample_moment_matrix",
    "sample_squared_distance",
    "sample_tanh_distance",
    "separation_probability",
    "separation_sweep",
    "spectrum_bounds",
    "squared_distance_variance",
    "variance_polynomial",
]
