"""Save a Community as plain arrays and JSON, so that opening it runs no code from the file."""

import datetime
import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .community import Community
from .schema import Schema

FORMAT_VERSION = 1


def to_dataset(community: Community) -> xr.Dataset:
    """Store a community's table, index and encodings in a Dataset that netCDF can hold.

    A cell that is not a number, text, date, duration or interval is stored as its text.

    Examples
    --------
    >>> from pymc_crf.datasets import load_four_species
    >>> from_dataset(to_dataset(load_four_species())).species
    ['sp1', 'sp2', 'sp3', 'sp4']
    """
    frame, species = community.frame, set(community.species)
    variables = {"records": xr.Variable(("row", "record"), community.y.copy())}
    for position, name in enumerate(frame.columns):
        if name not in species:
            variables[f"column_{position}"] = _encode(frame.iloc[:, position])
    for level in range(frame.index.nlevels):
        variables[f"index_{level}"] = _encode(pd.Series(frame.index.get_level_values(level)))
    attrs = {
        "format_version": FORMAT_VERSION,
        "schema": community.schema.to_json(),
        "columns": json.dumps(list(frame.columns)),
        "index_names": json.dumps([_to_json(name) for name in frame.index.names]),
    }
    return xr.Dataset(variables, attrs=attrs)


def from_dataset(dataset: xr.Dataset) -> Community:
    """Rebuild the community that `to_dataset` stored."""
    attrs, variables = dataset.attrs, dataset.variables
    if attrs.get("format_version") != FORMAT_VERSION:
        raise ValueError(
            f"The saved table has format {attrs.get('format_version')}, but this version of "
            f"pymc_crf reads format {FORMAT_VERSION}."
        )
    schema = Schema.from_json(attrs["schema"])
    records = dict(zip(schema.species, variables["records"].values.T, strict=True))
    names = json.loads(attrs["columns"])
    frame = pd.DataFrame(
        {
            position: records[name] if name in records else _decode(variables[f"column_{position}"])
            for position, name in enumerate(names)
        }
    )
    levels = [
        pd.Index(_decode(variables[f"index_{level}"]), name=_from_json(name))
        for level, name in enumerate(json.loads(attrs["index_names"]))
    ]
    frame.columns = pd.Index(names)
    frame.index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    return Community.from_parts(frame, schema)


def _encode(column: pd.Series) -> xr.Variable:
    """Store numbers and times as they are, and anything else as codes into a JSON list."""
    dtype = column.dtype
    about: dict[str, Any] = {"dtype": str(dtype)}
    if isinstance(dtype, np.dtype) and dtype.kind in "biufmM":
        array = column.to_numpy(copy=True)
        if dtype.kind in "bmM" or dtype == np.float16:
            array = array.astype(np.float32 if dtype.kind == "f" else np.int64)
    elif isinstance(dtype, pd.CategoricalDtype):
        array = column.cat.codes.to_numpy(copy=True)
        about = {"dtype": str(dtype.categories.dtype), "ordered": bool(dtype.ordered)}
        about["values"] = [_to_json(value) for value in dtype.categories]
    elif isinstance(dtype, np.dtype):  # objects, among which 1 is not True and lists don't hash
        array, texts = pd.factorize(np.array([json.dumps(_to_json(v)) for v in column], object))
        about["values"] = [json.loads(text) for text in texts]
    else:
        array, values = pd.factorize(column)
        about["values"] = [_to_json(value) for value in values]
    return xr.Variable("row", array, {"about": json.dumps(about)})


def _decode(variable: xr.Variable) -> pd.Series:
    about, array = json.loads(variable.attrs["about"]), variable.values
    if "values" not in about:
        return pd.Series(array.astype(about["dtype"]))
    values = pd.Series([_from_json(value) for value in about["values"]], dtype=object)
    try:
        values = values.astype(about["dtype"])
    except (TypeError, ValueError, NotImplementedError):
        values = values.infer_objects()  # a dtype that pandas can't rebuild from its name
    if "ordered" in about:
        return pd.Series(pd.Categorical.from_codes(array, pd.Index(values), about["ordered"]))
    return pd.Series(values.array.take(array, allow_fill=True), dtype=values.dtype)


def _to_json(value: Any) -> Any:
    """Return a JSON scalar, or a list of a kind and its parts."""
    match value:
        case _ if value is pd.NA or value is pd.NaT:
            return None
        case datetime.datetime() | np.datetime64():
            return ["timestamp", pd.Timestamp(value).isoformat()]
        case datetime.date():
            return ["date", value.isoformat()]
        case datetime.timedelta() | np.timedelta64():
            return ["duration", pd.Timedelta(value).isoformat()]
        case pd.Interval():
            return ["interval", _to_json(value.left), _to_json(value.right), value.closed]
        case np.bool() | np.integer() | np.floating():
            return value.item()
        case None | int() | float() | str():
            return value
    return str(value)


def _from_json(value: Any) -> Any:
    match value:
        case ["timestamp", text]:
            return pd.Timestamp(text)
        case ["date", text]:
            return datetime.date.fromisoformat(text)
        case ["duration", text]:
            return pd.Timedelta(text)
        case ["interval", left, right, closed]:
            return pd.Interval(_from_json(left), _from_json(right), closed)
    return value
