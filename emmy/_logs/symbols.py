"""The action of each row of a trace."""

import numpy as np
import polars as pl

from emmy._logs.codes import Coded
from emmy._logs.labels import name_key
from emmy._logs.roles import Roles
from emmy._logs.table import Remarks, Table


def symbols_of(table: Table, roles: Roles, remarks: Remarks) -> Coded:
    if roles.action:
        return table.labels(roles.action[0])
    for name in table.columns:
        if name_key(name) == "keyswritten":
            return table.labels(name)
    return Coded(np.full(len(table), -1, np.int32), pl.Series([], dtype=pl.String))
