"""A sparse matrix as straight stretches of entries, which need no index of their own.

A stretch covers consecutive columns, and its rows advance by a fixed stride. A row of
``stretches`` holds its first row, its stride, its first column and its length. Their weights
follow one another.
"""

import numpy as np
from scipy import sparse

from ..numerics.compiled import Array, kernel, step


def as_stretches(matrix: sparse.csr_array) -> tuple[Array, Array]:
    """Return a matrix's stretches and weights."""
    by_column = matrix.tocsc()
    by_column.sort_indices()
    columns = np.repeat(np.arange(matrix.shape[1]), np.diff(by_column.indptr))
    # Every column's first entry comes first, then the second entries, and so on.
    order = np.argsort(np.arange(len(columns)) - by_column.indptr[columns], kind="stable")
    rows = by_column.indices[order].astype(np.int64)
    return _cut(rows, columns[order]), by_column.data[order].astype(float)


@kernel
def _cut(rows: Array, columns: Array) -> Array:
    stretches, count, first = np.empty((len(rows), 4), np.int64), 0, 0
    while first < len(rows):
        stride, n = rows[min(first + 1, len(rows) - 1)] - rows[first], 1
        while (
            first + n < len(rows)
            and columns[first + n] == columns[first] + n
            and rows[first + n] == rows[first] + n * stride
        ):
            n += 1
        line = stretches[count]
        line[0], line[1], line[2], line[3] = rows[first], stride, columns[first], n
        count, first = count + 1, first + n
    return stretches[:count].copy()


@step
def add_product(stretches: Array, weights: Array, vector: Array, result: Array) -> None:
    """Add the matrix times a vector to ``result``."""
    done = 0
    for s in range(len(stretches)):
        row, stride, column, n = stretches[s]
        own, source, target = weights[done:], vector[column:], result[row:]
        if stride == 0:
            total = 0.0
            for i in range(n):
                total += own[i] * source[i]
            target[0] += total
        elif stride == 1:
            for i in range(n):
                target[i] += own[i] * source[i]
        else:
            for i in range(n):
                result[np.uintp(row + i * stride)] += own[i] * source[i]
        done += n


@step
def add_transposed(stretches: Array, weights: Array, vector: Array, result: Array) -> None:
    """Add the matrix's transpose times a vector to ``result``."""
    done = 0
    for s in range(len(stretches)):
        row, stride, column, n = stretches[s]
        own, source, target = weights[done:], vector[row:], result[column:]
        if stride == 0:
            only = source[0]
            for i in range(n):
                target[i] += own[i] * only
        elif stride == 1:
            for i in range(n):
                target[i] += own[i] * source[i]
        else:
            for i in range(n):
                target[i] += own[i] * vector[np.uintp(row + i * stride)]
        done += n
