import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from pymc_crf.sampling.sparse_map import add_product, add_transposed, as_stretches


@given(st.integers(1, 12), st.integers(1, 12), st.floats(0, 1), st.integers(0, 999))
def test_stretches_multiply_as_the_matrix_does(n_rows, n_columns, filled, seed):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < filled)
    stretches = as_stretches(sparse.csr_array(matrix))
    for function, dense in ((add_product, matrix), (add_transposed, matrix.T)):
        vector, result = rng.normal(size=dense.shape[1]), np.ones(len(dense))
        function.py_func(*stretches, vector, result)
        assert_allclose(result, 1 + dense @ vector)
