"""Runs the scenarios and prints their figures. Exits with 1 if a goal is missed."""

import argparse
import sys

from checks.load import limits, overload, replicas, soak
from checks.load.tools import Report

SCENARIOS = {"overload": overload.run, "soak": soak.run, "replicas": replicas.run, "limits": limits.run}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m checks.load", description=__doc__)
    parser.add_argument("--only", choices=SCENARIOS, action="append", help="run this scenario; may be repeated")
    parser.add_argument("--smoke", action="store_true", help="fewer requests, and judge answers but not time or memory")
    arguments = parser.parse_args()
    report = Report(arguments.smoke)
    for name in arguments.only or SCENARIOS:
        print(name)
        SCENARIOS[name](report)
    print(f"{report.passed} passed, {report.failed} failed")
    sys.exit(report.failed > 0)
