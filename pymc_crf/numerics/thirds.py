"""The sum over the states of many species, as a product of three small matrices.

Cut the species into three groups. A state's weight is then ``T0[a, b] T1[b, c] T2[c, a]``, where
``a``, ``b`` and ``c`` are the groups' states, so the weight of each pair of them is one table times
the product of the other two. That takes three multiplications for each state, and the states never
have to be stored.
"""

import numpy as np

from .compiled import Array, step
from .states import fold_species, fold_states, pull_on, weigh_states

#: With fewer species than this, it is quicker to write the states out.
MIN_SPECIES = 8


@step
def table_side(n: int) -> int:
    """Return the side of a table: the most states that a group has, and one more.

    Were the side a power of two, a column's elements would compete for the same cache lines.
    """
    return (1 << (n + 2) // 3) + 1


@step
def _group(n: int, t: int) -> slice:
    return slice(t % 3 * n // 3, (t % 3 + 1) * n // 3)


@step
def _fill_table(table: Array, theta: Array, rows: Array, columns: Array, odds: Array) -> None:
    # The first row holds the weights of the columns' own states.
    n_columns = 1 << len(columns)
    for j in range(len(rows)):
        pull_on(1.0, theta[rows[j]], columns, odds)
        for a in range(1 << j):
            without, added = table[a], table[a + (1 << j)]
            for b in range(n_columns):
                added[b] = without[b] * odds[b]


@step
def _close_ring(
    joint: Array, with_first: Array, own: Array, after: Array, before: Array, sizes: tuple
) -> None:
    # Sets the weight of each pair of states, with the rows' first species summed out, and each
    # column's weight with that species present. Eight sums at a time keep the multipliers busy.
    for b in range(0, sizes[1], 4):
        t0 = t1 = t2 = t3 = 0.0
        for a in range(sizes[0] // 2):
            p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = 0.0
            for c in range(sizes[2]):
                p, q = before[c, 2 * a], before[c, 2 * a + 1]
                r0, r1, r2, r3 = _four(after[:, c], b)
                p0, p1, p2, p3 = p0 + p * r0, p1 + p * r1, p2 + p * r2, p3 + p * r3
                q0, q1, q2, q3 = q0 + q * r0, q1 + q * r1, q2 + q * r2, q3 + q * r3
            r0, r1, r2, r3 = _four(own[2 * a + 1], b)
            q0, q1, q2, q3 = q0 * r0, q1 * r1, q2 * r2, q3 * r3
            t0, t1, t2, t3 = t0 + q0, t1 + q1, t2 + q2, t3 + q3
            r0, r1, r2, r3 = _four(own[2 * a], b)
            _set_four(joint[a], b, (q0 + p0 * r0, q1 + p1 * r1, q2 + p2 * r2, q3 + p3 * r3))
        _set_four(with_first, b, (t0, t1, t2, t3))


@step
def _four(line: Array, start: int) -> tuple:
    at = np.uintp  # which spares the check for an index from the end
    return line[at(start)], line[at(start + 1)], line[at(start + 2)], line[at(start + 3)]


@step
def _set_four(line: Array, start: int, values: tuple) -> None:
    for i in range(4):
        line[np.uintp(start + i)] = values[i]


@step
def _fold_rows(table: Array, half: int, total: Array) -> None:
    # Adds the second `half` rows to the first, and sets their total.
    for a in range(half):
        lower, upper = table[a], table[half + a]
        for b in range(len(total)):
            total[b] = total[b] + upper[b] if a else upper[b]
            lower[b] += upper[b]


@step
def sum_in_thirds(
    field: Array, theta: Array, species: Array, tables: Array, moments: Array
) -> tuple[float, float]:
    """Return what `weigh_states` and `fold_states` would, and set the same ``moments``.

    ``species`` counts from 0. ``tables`` is room for five squares of `table_side`.
    """
    n, shift, total = len(species), 0.0, 0.0
    joint, spare = tables[3], tables[4]
    for t in range(3):
        rows, columns = species[_group(n, t)], species[_group(n, t + 1)]
        shift += weigh_states(len(columns), field[columns[0] :], theta, columns, tables[t, 0])
        _fill_table(tables[t], theta, rows, columns, spare[0])

    for t in range(3):
        rows, columns = species[_group(n, t)], species[_group(n, t + 1)]
        n_others = n - len(rows) - len(columns)
        sizes = 1 << len(rows), 1 << len(columns), 1 << n_others
        _close_ring(joint, spare[0], tables[t], tables[(t + 1) % 3], tables[(t + 2) % 3], sizes)
        fold_species(len(columns), spare[0], spare[1])
        for j in range(len(rows) - 1, 0, -1):
            _fold_rows(joint, 1 << j - 1, spare[0, : sizes[1]])
            fold_species(len(columns), spare[0], spare[1 + j])
        total = fold_states(len(columns), joint[0], moments[columns[0] :, columns[0] :])
        share = 1.0 / total
        for j in range(len(rows)):
            for k in range(len(columns)):
                pair = max(rows[j], columns[k]), min(rows[j], columns[k])
                moments[pair] = spare[1 + j, k] * share
    return shift, total
