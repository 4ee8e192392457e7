"""Loads all that the server would else load within a request. Run as a module, it fills the cache of kernels."""

import numpy as np

from basisfit.budget import Limits
from basisfit.operations import warm_up as operations
from basisfit.tables.files import read_file
from basisfit.tables.files.xlsx_parts import extent
from basisfit.tables.table import Table


def warm_up() -> None:
    operations.warm_up()
    Table.from_data({"t": ["2020-01-01T00:00+01:00", "2020-01-02"]}, None, Limits()).column("t").times()
    read_file(b"t,y\n2020-01-01,1\n2020-01-02,2\n", None, None, Limits()).column("t").times()
    extent(np.frombuffer(b"", np.uint8))


if __name__ == "__main__":
    warm_up()
