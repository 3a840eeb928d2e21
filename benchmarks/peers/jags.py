"""Clark's model under JAGS's command line, with the glm module, as Clark runs it."""

import re
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike

from ..measure import Span, run_program
from . import Draws, Table, find_program

MONITORED = [
    "alpha", "mu_alpha", "sigma_alpha", "beta_x_dir", "beta_cooccur", "beta_x_ind", "lambda",
    "lv_coefs",
]  # fmt: skip
_GROUP_PRIORS = """
  mu_{0} ~ dnorm(-1, 1)
  sigma_{0} ~ dnorm(0, 1) T(0,)
  for (g in 1:max(level)) {{
    beta_{0}[g] ~ dnorm(mu_{0}, 1 / sigma_{0}^2)
  }}
"""


def fit(table: Table, draws: int, tune: int, chains: int = 2) -> tuple[Span, Draws]:
    """Return the span of the whole JAGS process, and its draws."""
    program, group = find_program("jags"), table.group
    model = Template(Path(__file__).with_name("clark.jags").read_text()).substitute(
        group_priors=_GROUP_PRIORS.format(group) if group else "",
        group_effect=f"+ beta_{group}[level[i]]" if group else "",
    )
    names = MONITORED + [f"{term}_{group}" for term in ("beta", "mu", "sigma") if group]
    numbers = range(1, chains + 1)
    script = [
        "load glm",
        "model in model.jags",
        "data in data.R",
        f"compile, nchains({chains})",
        *(f"parameters in seed{n}.R, chain({n})" for n in numbers),
        "initialize",
        f"adapt {tune}",
        *(f"monitor {name}" for name in names),
        f"update {draws}",
        "coda *",
    ]
    files = {"model.jags": model, "data.R": _data(table), "script": "\n".join(script)}
    for n in numbers:
        files[f"seed{n}.R"] = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {n}'
    with TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in files.items():
            (folder / file).write_text(text + "\n")
        span, _ = run_program([program, "script"], folder)
        return span, _read_coda(folder, chains)


def _data(table: Table) -> str:
    (x,), n_species = table.x.T, table.y.shape[1]
    row, column = np.nonzero(~np.isnan(table.y))
    first, second = np.triu_indices(n_species, 1)
    data = {"n_species": n_species, "x": x, "y_marginal": table.y, "ys": table.y[row, column]}
    indices = {"row": row, "column": column, "first": first, "second": second}
    if table.group:
        indices["level"] = table.levels
    data |= {name: index + 1 for name, index in indices.items()}
    return "\n".join(f'"{name}" <- {_as_r(values)}' for name, values in data.items())


def _as_r(values: ArrayLike) -> str:
    values = np.asarray(values)
    cells = ", ".join("NA" if np.isnan(v) else str(v) for v in values.ravel("F"))
    return f"structure(c({cells}), .Dim = c{values.shape})" if values.ndim > 1 else f"c({cells})"


def _read_coda(folder: Path, chains: int) -> Draws:
    """Read CODA files, which list each array's elements in column-major order."""
    values = np.array([np.loadtxt(folder / f"CODAchain{n + 1}.txt")[:, 1] for n in range(chains)])
    elements, shapes = {}, {}
    for line in (folder / "CODAindex.txt").read_text().splitlines():
        label, start, end = line.split()
        name, _, index = label.partition("[")
        elements.setdefault(name, []).append(values[:, int(start) - 1 : int(end)])
        shapes[name] = [int(n) for n in re.findall(r"\d+", index)]
    return {
        name: np.stack(parts, -1).reshape(chains, -1, *shapes[name], order="F")
        for name, parts in elements.items()
    }
