import numpy as np
import pytest

from sarnets.training import optimizers


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("shape", [(576, 32), (32, 96)])
def test_muon_orthogonalises_a_low_rank_gradient(dtype, shape):
    rng = np.random.default_rng(0)
    for _ in range(10):
        gradient = rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1])) * rng.lognormal(size=shape[1])
        step = np.array(optimizers._orthogonalise(gradient.astype(np.float32), dtype))
        singular = np.linalg.svd(step, compute_uv=False)
        assert step.shape == shape
        assert 0.6 < singular[1] <= singular[0] < 1.25
