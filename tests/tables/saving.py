"""Saves one table in the ways that people and instruments do."""

import csv
import datetime as dt
import io

import numpy as np

from basisfit.budget import Limits
from basisfit.tables.files import read_file
from basisfit_schemas.dataset import FileOptions

NAMES = ["Time", "Site", "Höhe", "Level"]
TIME_FORMATS = [
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y/%m/%d %H:%M:%S",
    "%d.%m.%Y %H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%y %I:%M:%S %p",
    "%d-%b-%Y %H:%M:%S",
    "%B %d, %Y %H:%M:%S",
    "%Y%m%d %H:%M:%S",
]


def read(content, limits=Limits(), **options):  # noqa: B008
    return read_file(content.encode() if isinstance(content, str) else content, FileOptions(**options), None, limits)


def random_columns(random, rows):
    start = dt.datetime(2024, 3, 13) + dt.timedelta(seconds=int(random.integers(86_400)))
    return [
        [start + dt.timedelta(seconds=1237 * row) for row in range(rows)],
        random.choice(["Zürich", "Oslo", "Lima"], rows).tolist(),
        np.round(random.uniform(-5000, 5000, rows), 2).tolist(),
        random.normal(size=rows).tolist(),
    ]


def save(random, columns):
    """The bytes of a file in a form drawn at random."""

    def pick(*choices):
        return choices[random.integers(len(choices))]

    delimiter, mark = pick(",", ";", "\t", "|", " "), pick(".", ",")
    encoding = pick("utf_8", "utf_8_sig", "utf_16", "cp1252")
    thousands = pick("", "", ".,".replace(mark, ""), "'", "\u00a0")
    minus = "-" if encoding == "cp1252" else pick("-", "−")
    time_format, level_format = pick(*TIME_FORMATS), pick("", ".17E", "+.17g")
    marks = str.maketrans({".": mark, ",": thousands, "-": minus})
    rows = [
        [
            time.strftime(time_format),
            site,
            f"{height:,.2f}".translate(marks),
            f"{level:{level_format}}".translate(marks),
        ]
        for time, site, height, level in zip(*columns)
    ]
    if pick(True, False):
        rows.insert(int(random.integers(1, len(rows))), pick([], [""] * 4))
    preamble = pick([], [["Tank test"], []], [["Operator", "K"], ["Gain", "5"], []], [["# logger 7"]])
    header = [list(map(pick(str, str.upper, str.lower), NAMES)), *pick([], [["UTC", "-", "(m)", "°C"]])]
    footer = pick([], [[], ["End of export"]], [["Total", "", "12", "13"]])
    text = io.StringIO()
    quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    writer = csv.writer(text, delimiter=delimiter, lineterminator=pick("\n", "\r\n", "\r"), quoting=quoting)
    writer.writerows([*preamble, *header, *rows, *footer])
    return text.getvalue().encode(encoding)


def contents(table):
    times, sites, heights, levels = map(table.column, NAMES)
    codes, labels = sites.labels()
    names = [labels[code] if code >= 0 else None for code in codes]
    return [times.times().tolist(), names, heights.numbers().tolist(), levels.numbers().tolist()]
