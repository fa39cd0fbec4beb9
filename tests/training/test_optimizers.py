import numpy as np
from keras import ops

from sarnets.training import optimizers


def test_muon_orthogonalises_a_low_rank_gradient_in_a_gpus_precision(monkeypatch):
    def ten_bits(matrix):
        return (np.array(matrix, np.float32).view(np.uint32) + 0x1000 & 0xFFFFE000).view(np.float32)

    monkeypatch.setattr(ops, "matmul", lambda a, b: ten_bits(a) @ ten_bits(b))
    rng = np.random.default_rng(0)
    for _ in range(20):
        gradient = rng.normal(size=(576, 2)) @ rng.normal(size=(2, 32)) * rng.lognormal(size=32)
        singular = np.linalg.svd(optimizers._orthogonalise(gradient.astype(np.float32)), compute_uv=False)
        assert 0.6 < singular[1] <= singular[0] < 1.25
